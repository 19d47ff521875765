"""What jobs, stored models, event streams and the shared queue cost."""

from __future__ import annotations

import json
import os
import selectors
import signal
import socket
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from families.core import garnet, lake
from harness import NPZ, ROOT, Server, Table, npz_bytes, serve, show_seconds, wanted

SMALL_JOB = (ROOT / "docs" / "examples" / "three-state.json").read_bytes()
ENDLESS_JOB = json.dumps(
    {
        "transitions": [[0, 0, 1, 1, 1], [1, 0, 0, 1, 0]],
        "gamma": 1 - 1e-10,
        "algorithm": "value_iteration",
    }
).encode()
ROOMY = ("--max-jobs", "1000000", "--log-level", "warning")
LOAD_SECONDS = 2
OVERHEAD_BAR = 0.1
STREAMS = 500
WORKERS = 8  # of a typical replica


def with_verdict(share: float) -> str:
    return f"{share:.1%} (bar {OVERHEAD_BAR:.0%}: {'met' if share < OVERHEAD_BAR else 'MISSED'})"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def submit(server: Server, body: bytes) -> str:
    return str(server.post("/jobs", body).json()["id"])


def flood(server: Server, connections: int) -> float:
    """Small jobs accepted a second."""
    script = Path(__file__).with_name("tools") / "post.lua"
    flags = ["-t1", f"-c{connections}", f"-d{LOAD_SECONDS}s", "-s", str(script)]
    environment = os.environ | {"BODY": SMALL_JOB.decode()}
    output = subprocess.check_output(["wrk", *flags, f"{server.url}/jobs"], env=environment)
    rate, _, failures = map(float, output.splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} jobs were not accepted")
    return rate


# ---- Accepting jobs


def bare_commits() -> float:
    """Rows of the same body a second, each synced in a transaction of its own."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/bare", isolation_level=None)) as database,
    ):
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE jobs (body BLOB)"
        )
        start, count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < LOAD_SECONDS:
            database.execute("INSERT INTO jobs VALUES (?)", (SMALL_JOB,))
            count += 1
        return count / seconds


def accepting() -> None:
    table = Table("Small jobs accepted durably, while they also run", "Writer", "A second", "Ratio")
    bare = bare_commits()
    table.add("Bare SQLite commits, one writer", f"{bare:,.0f}", "")
    for clients in (1, 16):
        with serve(*ROOMY) as server:
            rate = flood(server, clients)
        table.add(f"POST /jobs, {clients} at a time", f"{rate:,.0f}", f"{rate / bare:.2f}x")


# ---- Re-solving a stored model


def resolving() -> None:
    model = garnet(0.79)
    title = f"A stored model of {model.transitions.nnz:,} transitions at a new gamma"
    table = Table(title, "Gamma", "Request", "Solve", "The rest", "Without the answer", "Of solve")
    with serve() as server:
        stored = server.post("/models", npz_bytes(**model.request()), NPZ).json()["id"]
        for gamma in (0.9, 0.95, 0.999):
            body = json.dumps({"model": stored, "gamma": gamma}).encode()
            reply = min((server.post("/solve", body) for _ in range(3)), key=lambda r: r.seconds)
            solve = reply.json()["timing"]["solve"]
            # The same round trip and look-up of the model, with no solve and no values to write.
            overhead = min(server.post("/validate", body).seconds for _ in range(3))
            times = (reply.seconds, solve, reply.seconds - solve, overhead)
            table.add(gamma, *map(show_seconds, times), with_verdict(overhead / solve))


# ---- Event streams


@contextmanager
def listening(server: Server, jobs: Sequence[str]) -> Iterator[None]:
    """Holds a stream open on each job, and reads all that comes."""
    selector, over = selectors.DefaultSelector(), threading.Event()

    def drain() -> None:
        while not over.is_set():
            for key, _ in selector.select(0.1):
                if not os.read(key.fd, 1 << 16):
                    selector.unregister(key.fd)

    with ExitStack() as stack, ThreadPoolExecutor(1) as reader:
        for job in jobs:
            link = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            link.sendall(f"GET /jobs/{job}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            if not link.recv(1 << 16).startswith(b"HTTP/1.1 200"):
                raise RuntimeError("a stream was refused")
            selector.register(link, selectors.EVENT_READ)
        reader.submit(drain)
        try:
            yield
        finally:
            over.set()


def watched_solve(server: Server, body: bytes, on_it: int, on_others: int) -> float:
    """The seconds of a job's solve. Another job holds the one worker until the streams are open."""
    blocker, job = submit(server, ENDLESS_JOB), submit(server, body)
    others = [submit(server, SMALL_JOB) for _ in range(on_others)]
    with listening(server, [job] * on_it + others):
        server.post(f"/jobs/{blocker}/cancel", b"")
        wait_until(lambda: server.request("GET", f"/jobs/{job}").json()["finished_at"])
    return float(server.request("GET", f"/jobs/{job}/result").json()["timing"]["solve"])


def streaming() -> None:
    cases = {
        "None": (0, 0),
        f"{STREAMS} on the job": (STREAMS, 0),
        f"{STREAMS} on as many queued jobs": (0, STREAMS),
    }
    with serve("--workers", "1") as server:
        stored = server.post("/models", npz_bytes(**lake().request()), NPZ).json()["id"]
        options: dict[str, Any] = {"algorithm": "value_iteration", "max_iterations": 1500}
        body = json.dumps({"model": stored, **options}).encode()
        rounds = [[watched_solve(server, body, *case) for case in cases.values()] for _ in range(3)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    table = Table("A solve on every core, with event streams open", "Streams", "Solve", "Slower by")
    for name, seconds in zip(cases, best, strict=True):
        slower = "" if name == "None" else with_verdict(seconds / best[0] - 1)
        table.add(name, show_seconds(seconds), slower)


# ---- The shared queue


@dataclass
class Postgres:
    url: str
    pid: int

    def ask(self, sql: str) -> int:
        return int(subprocess.check_output(["psql", "-XAtc", sql, self.url]))

    def cpu_seconds(self) -> float:
        """Of all its processes, living or ended."""
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                fields = path.read_text().rpartition(")")[2].split()
            except OSError:
                continue
            if str(self.pid) in (path.parent.name, fields[1]):
                ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def cluster(replicas: int) -> Iterator[tuple[Postgres, list[Server]]]:
    """A new PostgreSQL with its default settings, and replicas on it."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        command = [str(ROOT / "tests" / "store" / "postgres"), "serve", folder]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(process.send_signal, signal.SIGQUIT)
        url = f"postgresql://mdpd@/postgres?host={folder}"
        wait_until(lambda: subprocess.call(["pg_isready", "-qd", url]) == 0)
        flags = ("--store", url, "--no-auth", "--workers", "2", *ROOMY)
        servers = [stack.enter_context(serve(*flags)) for _ in range(replicas)]
        yield Postgres(url, process.pid), servers


def carry_jobs(database: Postgres, servers: list[Server]) -> tuple[float, float]:
    """Jobs a second from submission to stored answer, and the database's CPU seconds for each."""
    start, cpu = time.perf_counter(), database.cpu_seconds()
    with ThreadPoolExecutor(len(servers)) as clients:
        list(clients.map(lambda server: flood(server, max(1, 8 // len(servers))), servers))
    wait_until(lambda: not servers[0].request("GET", "/jobs?state=queued&limit=1").json()["jobs"])
    seconds, cpu = time.perf_counter() - start, database.cpu_seconds() - cpu
    done = database.ask("SELECT count(*) FROM mdpd_jobs WHERE state = 'done'")
    return done / seconds, cpu / done


def cost_of_running(database: Postgres, servers: list[Server]) -> float:
    """The share of a database core that a running job's lease and progress take."""
    jobs = [submit(server, ENDLESS_JOB) for server in servers * 2]
    wait_until(lambda: servers[0].request("GET", f"/jobs/{jobs[-1]}").json()["progress"])
    start, cpu = time.perf_counter(), database.cpu_seconds()
    time.sleep(2 * LOAD_SECONDS)
    share = (database.cpu_seconds() - cpu) / (time.perf_counter() - start) / len(jobs)
    for job in jobs:
        servers[0].request("DELETE", f"/jobs/{job}")
    return share


def sharing() -> None:
    table = Table(
        "The PostgreSQL queue, with the database, replicas and clients on the same cores",
        "Replicas",
        "Jobs a second",
        "Database CPU a job",
        "and a second of running",
        f"Replicas of {WORKERS} workers on 1 s jobs that a database core feeds",
    )
    for replicas in (1, 3, 8):
        with cluster(replicas) as (database, servers):
            rate, per_job = carry_jobs(database, servers)
            running = cost_of_running(database, servers)
        costs = map(show_seconds, (per_job, running))
        table.add(replicas, f"{rate:,.0f}", *costs, f"{1 / WORKERS / (per_job + running):,.0f}")


def run() -> None:
    for part in (accepting, resolving, streaming, sharing):
        if wanted(part.__name__):
            part()
