"""The whole job, from a model's definition to its answer: formulas over HTTP against NumPy.

The peer flattens the model and solves it by QuantEcon's best method, which TUNE=1 searches for.
"""

from __future__ import annotations

import io
import json
import math
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from quantecon.markov import DiscreteDP

import harness
from families import flattened
from families.flattened import Flat
from race.peers import compile_quantecon

TOLERANCE = 1e-6
# A first run is often several times slower, as it touches new pages.
LEAST_REPEATS, REPEATS, REPEAT_SECONDS = 3, 30, 0.7
WINNERS = Path(__file__).with_name("race") / "formulas.json"
METHODS = ["mpi 20", "pi", "mpi 5", "mpi 50", "mpi 100", "mpi 300", "mpi 1000", "vi"]
DENSE = ", dense"
PATIENCE_SECONDS = 60.0

# For each example, the parameters of a small size and of a large one.
SIZES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "inventory": ({}, {"capacity": 600, "mean": 100}),
    "car-rental": ({}, {"room": 40, "most_moved": 10, "requests": [6, 8], "returns": [6, 4]}),
    "perishable": ({}, {"life": 4, "lead": 2, "most": 8}),
    "savings": ({}, {"points": 500, "levels": 15}),
    "maintenance": ({"parts": 3, "broken": 5}, {"parts": 4, "broken": 7}),
    "fishery": ({}, {"points": 20_000}),
    "job-search": ({}, {"points": 2000}),
    "battery": ({}, {"capacity": 50, "speed": 10, "points": 15}),
    "american-put": ({}, {"steps": 3000}),
    "airline": ({}, {"periods": 10_000, "capacity": 1000}),
}

Result = TypeVar("Result")


def fastest(action: Callable[[], Result]) -> tuple[float, Result]:
    times: list[float] = []
    while len(times) < LEAST_REPEATS or (len(times) < REPEATS and sum(times) < REPEAT_SECONDS):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return min(times), result


@dataclass
class Job:
    example: str
    parameters: dict[str, Any]

    @property
    def text(self) -> str:
        return (harness.ROOT / "docs/examples" / f"{self.example}.mdpd").read_text()

    @property
    def body(self) -> bytes:
        """Backward induction is exact but for rounding, so it is given no tolerance."""
        request = {"formulas": self.text, "parameters": self.parameters}
        return json.dumps(request | ({} if self.has_horizon else {"tolerance": TOLERANCE})).encode()

    @property
    def has_horizon(self) -> bool:
        return "option horizon" in self.text

    def flatten(self) -> Any:
        with warnings.catch_warnings(action="ignore"):  # that gamma 1 needs a horizon
            return getattr(flattened, self.example.replace("-", "_"))(**self.parameters)


def solve(flat: Flat, method: str, tolerance: float = TOLERANCE, start: Any = None) -> Any:
    """QuantEcon's values are within half its epsilon."""
    name, _, k = method.removesuffix(DENSE).partition(" ")
    problem = DiscreteDP(*flat._replace(rows=flat.rows.toarray()) if DENSE in method else flat)
    start = np.zeros(problem.num_states) if start is None else start
    return problem.solve(name, start, 2 * tolerance, max_iter=10**9, k=int(k or 0)).v


def seconds_within(limit: float, flat: Flat, method: str) -> float:
    """In a child, which is ended once it cannot win."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", math.inf, lock=False)

    def attempt() -> None:
        seconds.value = fastest(lambda: solve(flat, method))[0]

    child = context.Process(target=attempt)
    child.start()
    child.join(LEAST_REPEATS * limit + REPEAT_SECONDS)
    child.terminate()
    child.join()
    return float(seconds.value)


def best_method(flat: Flat) -> str:
    may_be_dense = sp.issparse(flat.rows) and 10 * flat.rows.nnz > math.prod(flat.rows.shape)
    times: dict[str, float] = {}
    for method in METHODS + [method + DENSE for method in METHODS if may_be_dense]:
        limit = 1.2 * min(times.values(), default=PATIENCE_SECONDS)
        times[method] = seconds_within(limit, flat, method)
    return min(times, key=times.__getitem__)


def method_for(name: str, job: Job) -> str:
    if job.has_horizon:
        return "induction"
    winners = json.loads(WINNERS.read_text()) if WINNERS.exists() else {}
    if os.environ.get("TUNE") or name not in winners:
        winners[name] = best_method(job.flatten())
        WINNERS.write_text(json.dumps(winners, indent=2, sort_keys=True) + "\n")
    return str(winners[name])


def check(who: str, values: Any, truth: np.ndarray) -> None:
    error = np.abs(values - truth[: len(values)]).max()
    if not error <= 1.02 * TOLERANCE or len(values) < truth.size - 1:
        raise RuntimeError(f"{who} is wrong by {error:.1e}")


def time_peer(job: Job, method: str) -> tuple[float, np.ndarray]:
    """Its time, and the values to a hundredth of the tolerance."""
    if job.has_horizon:
        return fastest(job.flatten)

    def whole_job() -> tuple[Any, np.ndarray]:
        return (flat := job.flatten()), solve(flat, method)

    seconds, (flat, values) = fastest(whole_job)
    truth = solve(flat, method, TOLERANCE / 100, values)
    check("QuantEcon", values, truth)
    return seconds, -truth if "\ncost = " in job.text else truth


def time_ours(server: harness.Server, body: bytes, truth: np.ndarray) -> tuple[float, int]:
    """Its time, and the number of states."""
    replies: list[harness.Reply] = []
    fastest(lambda: replies.append(server.post("/solve", body)))
    answer = replies[-1].json()
    if answer["status"] != "optimal":
        raise RuntimeError(f"mdpd ended with {answer['status']}")
    check("mdpd", np.array(answer["values"]), truth)
    return min(reply.seconds for reply in replies), len(answer["values"])


def time_as_npz(server: harness.Server, body: bytes, truth: np.ndarray) -> float:
    headers = {"Accept": harness.NPZ}
    seconds, reply = fastest(lambda: server.request("POST", "/solve", body, headers))
    check("mdpd", np.load(io.BytesIO(reply.body))["values"], truth)
    return seconds


def race_flattening(server: harness.Server) -> None:
    columns = "Model", "States", "mdpd", "NumPy and QuantEcon", "Its method", "Ratio"
    table, ratios = harness.Table("From the definition to the answer", *columns), []
    for example, sizes in SIZES.items():
        for size, parameters in zip(("small", "large"), sizes, strict=True):
            if not (harness.wanted(example) or harness.wanted(size)):
                continue
            name, job = f"{example}, {size}", Job(example, parameters)
            method = method_for(name, job)
            theirs, truth = time_peer(job, method)
            ours, states = time_ours(server, job.body, truth)
            ratios.append(theirs / ours)
            times = map(harness.show_seconds, (ours, theirs))
            table.add(name, f"{states:,}", *times, method, harness.show_ratio(ratios[-1]))
    if ratios:
        mean, least = map(harness.show_ratio, (statistics.geometric_mean(ratios), min(ratios)))
        print(f"\nThe geometric mean is {mean} (target 10x), and the least {least} (target 1x).")


def as_rows(flat: Flat) -> bytes:
    entries = flat.rows.tocoo()
    pair = entries.row
    columns = flat.state[pair], flat.action[pair], entries.col, entries.data, flat.reward[pair]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return json.dumps({"gamma": flat.gamma, "tolerance": TOLERANCE, "transitions": rows}).encode()


def race_others(server: harness.Server) -> None:
    table = harness.Table(
        "Against other ways", "Model", "Formulas", "Against", "Time", "Ratio", "Target"
    )

    def add(name: str, ours: float, against: str, theirs: float, target: str) -> None:
        show = harness.show_seconds
        table.add(
            name, show(ours), against, show(theirs), harness.show_ratio(theirs / ours), target
        )

    if harness.wanted("inventory"):
        job = Job("inventory", {})
        truth = solve(job.flatten(), "pi")
        ours, rows = (
            time_ours(server, body, truth)[0] for body in (job.body, as_rows(job.flatten()))
        )
        add("inventory", ours, "the same model sent as JSON rows", rows, "0.5x")
    if harness.wanted("airline"):
        size = {"periods": 3000, "capacity": 300}
        theirs, truth = fastest(lambda: flattened.airline_by_hand(**size))
        ours, _ = time_ours(server, Job("airline", size).body, truth)
        add("airline, 3,000 periods", ours, "a NumPy recurrence with no matrix", theirs, "1x")
    for example in filter(harness.wanted, ["american-put", "airline"]):
        job = Job(example, SIZES[example][1])
        theirs, truth = fastest(job.flatten)
        ours = time_as_npz(server, job.body, truth)
        add(f"{example}, large, answered as npz", ours, "NumPy and QuantEcon", theirs, "1x")


def run() -> None:
    compile_quantecon()
    with harness.serve() as server:
        race_flattening(server)
        race_others(server)
