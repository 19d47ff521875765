"""Whole requests, as a client sees them, against a Python service built on QuantEcon."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from urllib.parse import urlencode

import numpy as np
import orjson

from families.core import FAMILIES, garnet
from families.criteria import slippery_moves
from families.model import Model
from harness import (
    JSON,
    NPZ,
    Server,
    Table,
    free_port,
    npz_bytes,
    running,
    serve,
    show_bytes,
    show_ratio,
    show_seconds,
    wanted,
)
from race.contest import with_bar
from race.reference import find_reference
from race.tuning import load_winners

TOOLS = Path(__file__).with_name("tools")
COLUMNS = ("Model", "Body", "mdpd", "Python", "Ratio", "mdpd's peak memory", "Python's")
LARGE_BAR = 5
JSON_MEMORY_BAR = 4  # times the body
RATE_BAR = 10
CONNECTIONS = 16
LOAD_SECONDS = 4
FROZEN_LAKE = "SFFFFHFHFFFHHFFG"
FROZEN_LAKE_START_VALUE = 0.01543434


def python_service(workers: int = 1) -> AbstractContextManager[Server]:
    port = free_port()
    flags = f"--port {port} --workers {workers} --loop uvloop --http httptools --lifespan off"
    quiet = "--no-access-log --no-proxy-headers --no-server-header"
    command = [sys.executable, "-m", "uvicorn", "python_service:app", "--app-dir", str(TOOLS)]
    # Neither the sparse models nor the tiny one gain from BLAS threads, which spin when idle.
    return running([*command, *flags.split(), *quiet.split()], port, {"OPENBLAS_NUM_THREADS": "1"})


# ---- One large request


def time_request(
    start: AbstractContextManager[Server], path: str, body: bytes, kind: str, model: Model
) -> tuple[float, int]:
    """The best seconds of a checked request, and the server's peak memory over all of them."""
    with start as server:
        reply = min((server.post(path, body, kind) for _ in range(4)), key=lambda r: r.seconds)
        peak = server.peak_memory()
    values = np.array(reply.json()["values"])
    if (error := find_reference(model, values).error_of(values)) > model.tolerance:
        raise RuntimeError(f"{path} is wrong by {error:.1e}")
    return reply.seconds, peak


def race(table: Table, family: str, model: Model, kind: str) -> tuple[float, float]:
    """Adds a row. Returns the ratio of the times, and mdpd's peak memory over the body's size."""
    if kind == JSON:
        body = orjson.dumps(model.request(), option=orjson.OPT_SERIALIZE_NUMPY)
    else:
        body = npz_bytes(**model.request())
    best = urlencode(load_winners()[family]["QuantEcon"])
    ours, our_peak = time_request(serve(), "/solve", body, kind, model)
    theirs, their_peak = time_request(python_service(), f"/solve?{best}", body, kind, model)
    times = show_seconds(ours), show_seconds(theirs), show_ratio(theirs / ours)
    table.add(family, show_bytes(len(body)), *times, show_bytes(our_peak), show_bytes(their_peak))
    return theirs / ours, our_peak / len(body)


def large_json() -> None:
    ratio, memory = race(Table("One large request as JSON", *COLUMNS), "garnet", garnet(0.21), JSON)
    verdict = "met" if memory < JSON_MEMORY_BAR else "MISSED"
    print(f"\n- Whole request: {with_bar(ratio, LARGE_BAR)}.")
    print(f"- Peak memory: {memory:.1f}x the body (bar {JSON_MEMORY_BAR}x: {verdict}).")


def large_npz() -> None:
    table = Table("One large request as npz", *COLUMNS)
    ratios = [race(table, family.__name__, family(), NPZ)[0] for family in FAMILIES]
    mean = with_bar(geometric_mean(ratios), LARGE_BAR)
    print(f"\n- Whole request: geometric mean {mean}, least {show_ratio(min(ratios))}.")


# ---- Many small requests


@dataclass
class Load:
    rate: float
    p99: float


def frozen_lake() -> bytes:
    """Gymnasium's 4x4 table, as `json.dumps(env.unwrapped.P)` writes it."""
    table: dict[str, dict[str, list[list[object]]]] = {}
    for state, action, successors in zip(*(x.tolist() for x in slippery_moves(4)), strict=True):
        cells = [(to, FROZEN_LAKE[to]) for to in successors]
        outcomes = [[1 / 3, to, float(cell == "G"), cell in "GH"] for to, cell in cells]
        ended = FROZEN_LAKE[state] in "GH"
        table.setdefault(str(state), {})[str(action)] = (
            [[1.0, state, 0, True]] if ended else outcomes
        )
    return orjson.dumps({"P": table, "gamma": 0.8})


def wrk(url: str, body: bytes, seconds: int) -> Load:
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "-s",
        str(TOOLS / "post.lua"),
        url,
    ]
    output = subprocess.check_output(command, env=os.environ | {"BODY": body.decode()})
    rate, p99, failures = map(float, output.splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} requests to {url} failed")
    return Load(rate, p99)


def load(server: Server, path: str) -> Load:
    body = frozen_lake()
    value = server.post(path, body).json()["values"][0]
    np.testing.assert_allclose(value, FROZEN_LAKE_START_VALUE, rtol=0, atol=1e-6)
    wrk(server.url + path, body, 1)
    return wrk(server.url + path, body, LOAD_SECONDS)


def small_requests() -> None:
    title = f"FrozenLake over {CONNECTIONS} connections, with wrk on the same cores"
    table, theirs = Table(title, "Server", "Requests a second", "p99"), []
    with serve() as server:
        ours = load(server, "/solve")
    table.add("mdpd", f"{ours.rate:,.0f}", show_seconds(ours.p99))
    for workers in sorted({1, len(os.sched_getaffinity(0))}):
        with python_service(workers) as server:
            theirs.append(load(server, "/solve?method=pi"))
        rate, p99 = f"{theirs[-1].rate:,.0f}", show_seconds(theirs[-1].p99)
        table.add(f"Python, --workers {workers}", rate, p99)
    ratio = ours.rate / max(one.rate for one in theirs)
    verdict = "met" if ours.p99 < min(one.p99 for one in theirs) else "MISSED"
    print(f"\n- Requests a second: {with_bar(ratio, RATE_BAR)}. A lower p99: {verdict}.")


def run() -> None:
    if wanted("json"):
        large_json()
    if wanted("npz"):
        large_npz()
    if wanted("frozenlake"):
        small_requests()
