"""The Bellman kernel alone: a textbook sweep against QuantEcon, and against memory bandwidth."""

from __future__ import annotations

import subprocess
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np

from families import core
from families.model import Model, all_pairs, from_table
from harness import (
    RESULTS,
    Server,
    Table,
    npz_bytes,
    seconds_of,
    serve,
    show_ratio,
    show_seconds,
    wanted,
)
from race.contest import solve, with_bar
from race.peers import QuantEcon, compile_quantecon

ALGORITHMS = ("value_iteration", "q_iteration")
SWEEPS = 50
SWEEP_BAR = 3
BANDWIDTH_BAR = 0.7


def our_sweeps(server: Server, body: bytes, algorithm: str, sweeps: int) -> dict[str, Any]:
    query = f"?algorithm={algorithm}&tolerance=0&max_iterations={sweeps}"
    answer = min((solve(server, body, query) for _ in range(2)), key=lambda a: a["timing"]["solve"])
    if answer["iterations"] != sweeps:
        raise RuntimeError(f"{algorithm} made {answer['iterations']} sweeps, not {sweeps}")
    return answer


def their_sweep(model: Model) -> tuple[float, np.ndarray]:
    """The median seconds of a sweep in QuantEcon's faster form, and its last iterate."""
    peer, medians = QuantEcon(model), []
    for form in peer.forms():
        problem, times = peer.prepare({"form": form}), []
        values, after = np.zeros(model.n_states), np.zeros(model.n_states)
        for _ in range(SWEEPS):
            times.append(seconds_of(partial(problem.bellman_operator, values, after)))
            values, after = after, values
        medians.append(float(np.median(times)))
    return min(medians), values


def sweep_times(server: Server, model: Model) -> tuple[float, list[float]]:
    """Ours is the whole solve over its sweeps, so set-up and the proof count against it."""
    theirs, expected = their_sweep(model)
    body, ours = npz_bytes(**model.request()), []
    for algorithm in ALGORITHMS:
        answer = our_sweeps(server, body, algorithm, SWEEPS)
        np.testing.assert_allclose(answer["values"], expected, rtol=1e-10, atol=1e-10)
        ours.append(answer["timing"]["solve"] / SWEEPS)
    return theirs, ours


def textbook_sweeps(server: Server) -> None:
    families = [family for family in core.FAMILIES if wanted(family.__name__)]
    if not families:
        return
    compile_quantecon()
    table, ratios = Table("One textbook sweep", "Model", "QuantEcon", *ALGORITHMS), []
    for family in families:
        theirs, ours = sweep_times(server, family())
        ratios.append([theirs / seconds for seconds in ours])
        cells = (f"{show_seconds(seconds)} ({show_ratio(theirs / seconds)})" for seconds in ours)
        table.add(family.__name__, show_seconds(theirs), *cells)
    print()
    for algorithm, column in zip(ALGORITHMS, zip(*ratios, strict=True), strict=True):
        mean = with_bar(geometric_mean(column), SWEEP_BAR)
        print(f"- {algorithm}: geometric mean {mean}, least {show_ratio(min(column))}.")


def long_rows(n: int, width: int) -> Model:
    """No two rows are alike, and with one action a state none can be skipped."""
    rng, (s, a) = np.random.default_rng(0), all_pairs(n, 1)
    successors = np.arange(width) * (n // width) + rng.integers(n // width, size=(n, width))
    return from_table(s, a, rng.random(n), successors, rng.dirichlet(np.ones(width), n), 0.95)


def backup_seconds(server: Server, model: Model) -> float:
    """The difference of a long run and a short one leaves the set-up out."""
    body = npz_bytes(**model.request())
    short, long = (our_sweeps(server, body, "value_iteration", n) for n in (5, 5 + SWEEPS))
    return (long["timing"]["solve"] - short["timing"]["solve"]) / SWEEPS


def bandwidth(server: Server) -> None:
    probe = subprocess.run([RESULTS / "bandwidth"], capture_output=True, check=True)
    limit = float(probe.stdout)
    title = f"One backup, where memory streams {limit / 1e9:.1f} GB/s on all cores"
    table = Table(title, "Model", "Bytes a transition", "Backup", "GB/s", "Share of bandwidth")
    # Full rows need no indices, so only their probabilities count.
    for name, build, size in (
        ("full rows", partial(long_rows, 6000, 6000), 8),
        ("scattered rows", partial(long_rows, 16000, 2000), 12),
    ):
        model = build()
        seconds = backup_seconds(server, model)
        speed = size * model.transitions.nnz / seconds
        verdict = "met" if speed >= BANDWIDTH_BAR * limit else "MISSED"
        share = f"{speed / limit:.0%} (bar {BANDWIDTH_BAR:.0%}: {verdict})"
        table.add(name, size, show_seconds(seconds), f"{speed / 1e9:.1f}", share)


def run() -> None:
    with serve() as server:
        textbook_sweeps(server)
        if wanted("bandwidth"):
            bandwidth(server)
