"""Models too large to write down: whole requests against value iteration factored by hand.

Each request goes to a fresh server, so that its peak memory is its own.
"""

from __future__ import annotations

import io
import json
import statistics
import time
from typing import Any

import numpy as np

import harness
from families import by_hand

TOLERANCE = 1e-6
REPEAT_SECONDS = 1.5
OWN_MODELS = harness.ROOT / "tests/formulas/models"

CASES: list[tuple[str, dict[str, Any]]] = [
    ("perishable", {"life": 4, "lead": 2}),
    ("perishable", {"life": 5, "lead": 2}),
    ("savings", {"points": 500, "levels": 15}),
    ("maintenance", {"parts": 7}),
    ("maintenance", {"parts": 8}),
    ("platelets", {}),
    ("replenishment", {}),
    ("routing", {}),
    ("reservoirs", {}),
    ("echelons", {}),
    ("fleet", {}),
]


def text_of(name: str) -> str:
    own = OWN_MODELS / f"{name}.mdpd"
    return (own if own.exists() else harness.ROOT / "docs/examples" / own.name).read_text()


def time_peer(name: str, parameters: dict[str, Any]) -> tuple[float, np.ndarray]:
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS:
        start = time.perf_counter()
        values = by_hand.solve(getattr(by_hand, name)(**parameters), TOLERANCE)
        times.append(time.perf_counter() - start)
    return min(times), values.ravel()


def time_ours(name: str, parameters: dict[str, Any]) -> tuple[float, Any, int]:
    """Its time, its answer and its peak memory."""
    request = {"formulas": text_of(name), "parameters": parameters, "tolerance": TOLERANCE}
    headers = {"Content-Type": harness.JSON, "Accept": harness.NPZ}
    times: list[float] = []
    with harness.serve() as server:
        while sum(times) < REPEAT_SECONDS:
            reply = server.request("POST", "/solve", json.dumps(request).encode(), headers)
            if reply.status != 200:
                raise RuntimeError(f"{name}: {reply.body[:500]!r}")
            times.append(reply.seconds)
        return min(times), np.load(io.BytesIO(reply.body)), server.peak_memory()


def run() -> None:
    columns = "Model", "States", "Backups", "Memory", "mdpd", "NumPy by hand", "Ratio"
    table, ratios = harness.Table("Factored models", *columns), []
    for name, parameters in CASES:
        if not harness.wanted(name):
            continue
        ours, answer, memory = time_ours(name, parameters)
        theirs, truth = time_peer(name, parameters)
        values = answer["values"]
        error = np.abs(values[: truth.size] - truth).max()
        if answer["status"] != "optimal" or not error <= 2 * TOLERANCE:
            raise RuntimeError(f"{name}: {answer['status']}, and {error:.1e} from NumPy")
        ratios.append(theirs / ours)
        table.add(
            ", ".join([name, *(f"{key} {value}" for key, value in parameters.items())]),
            f"{values.size:,}",
            answer["iterations"],
            harness.show_bytes(memory),
            *map(harness.show_seconds, (ours, theirs)),
            harness.show_ratio(ratios[-1]),
        )
    if ratios:
        mean, least = map(harness.show_ratio, (statistics.geometric_mean(ratios), min(ratios)))
        print(f"\nThe geometric mean is {mean} (target 4x), and the least {least} (target 1.5x).")
