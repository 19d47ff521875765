"""What every suite shares: a running server, timing, memory and Markdown tables."""

from __future__ import annotations

import http.client
import io
import json
import math
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MDPD_BINARY", ROOT / "build" / "mdpd"))
RESULTS = ROOT / "build" / "bench"

JSON = "application/json"
NPZ = "application/x-npz"
CSV = "text/csv"

START_SECONDS = 60
REPLY_SECONDS = 600


def wanted(name: str) -> bool:
    """Whether `ONLY=a,b` picks this case. Without ONLY, every case is picked."""
    only = os.environ.get("ONLY", "")
    return not only or name in only.split(",")


# ---- Servers


@dataclass
class Reply:
    status: int
    body: bytes
    seconds: float  # from the first byte sent to the last byte received

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Server:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """One request on a new connection, whatever its status."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=REPLY_SECONDS)
        try:
            connection.connect()
            start = time.perf_counter()
            connection.request(method, path, body, dict(headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.read(), time.perf_counter() - start)
        finally:
            connection.close()

    def post(self, path: str, body: bytes, content_type: str = JSON) -> Reply:
        """A request that must succeed."""
        reply = self.request("POST", path, body, {"Content-Type": content_type})
        if reply.status >= 300:
            raise RuntimeError(f"POST {path}: {reply.status} {reply.body[:500]!r}")
        return reply

    def peak_memory(self) -> int:
        return peak_memory(self.pid)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serve(*flags: str) -> Iterator[Server]:
    """A fresh mdpd with a scratch data directory."""
    port = free_port()
    with tempfile.TemporaryDirectory() as data:
        command = [str(BINARY), "serve", "--listen", f"127.0.0.1:{port}", *flags]
        with running(command, port, {"MDPD_DATA_DIR": data}) as server:
            yield server


@contextmanager
def running(command: Sequence[str], port: int, environment: Mapping[str, str]) -> Iterator[Server]:
    """Runs a server, from when it answers /healthz until the block ends."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
        try:
            server = Server(port, process.pid)
            if not _becomes_healthy(server, process):
                log.seek(0)
                raise RuntimeError(f"{command[0]} did not start: {log.read().decode()}")
            yield server
        finally:
            process.terminate()
            process.wait()


def _becomes_healthy(server: Server, process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return server.request("GET", "/healthz").status == 200
        except ConnectionError:
            time.sleep(0.02)
    return False


def npz_bytes(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


# ---- Measuring


def peak_memory(pid: int) -> int:
    """The most bytes that the process has had resident since it started."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best_of(n: int, action: Callable[[], object]) -> float:
    """The seconds of the fastest of n calls: noise only ever adds time."""
    return min(seconds_of(action) for _ in range(n))


# ---- Reporting


def show_seconds(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def show_bytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def show_ratio(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 1 else f"{math.floor(ratio * 100) / 100:.2f}x"


def report_path(suite: str) -> Path:
    return RESULTS / f"{suite}.md"


class Table:
    """A Markdown table, printed a row at a time. The runner saves what a suite prints."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n## {title}\n")
        self.add(*columns)
        self.add(*["---"] * len(columns))

    def add(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
