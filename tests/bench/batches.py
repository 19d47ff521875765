"""A batch of 1,000 small scenarios on one core, against its own solves and against NumPy."""

from __future__ import annotations

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

import harness
from harness import NPZ, Reply, Server, Table, seconds_of, serve, show_ratio, show_seconds, wanted

SCENARIOS = 1000
GAMMA = 0.95
OVERHEAD_BAR = 1.5
NUMPY_BAR = 3
ROUNDS = 5
EXAMPLES = [
    ("inventory", "mean", 4),
    ("admission", "arriving", 0.45),
    ("gambler", "heads", 0.4),
    ("american-put", "volatility", 0.2),
    ("job-search", "firing", 0.03),
    ("battery", "efficiency", 0.9),
    ("savings", "interest", 0.03),
]

INVENTORY = """
param capacity = 20
param price = 8
param mean = 4
state stock in 0..capacity
action order in 0..capacity - stock
demand ~ poisson(mean)
sold = min(stock + order, demand)
stock' = stock + order - sold
reward = price * sold - 2 * order - (5 if order > 0 else 0) - 0.5 * stock'
"""

Tables = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass
class Study:
    name: str
    request: dict[str, Any]
    tables: Callable[[], Tables]  # each scenario's P[state, action, next] and R[state, action]


def numpy_loop(study: Study) -> list[np.ndarray]:
    """Exact policy iteration on dense arrays, each scenario starting from the last one's policy."""
    found, policy = [], None
    for transitions, rewards in study.tables():
        n, actions = rewards.shape
        if policy is None:
            states, identity, policy = np.arange(n), np.eye(n), rewards.argmax(1)
        flat = transitions.reshape(n * actions, n)
        while True:
            values = np.linalg.solve(
                identity - GAMMA * transitions[states, policy], rewards[states, policy]
            )
            better = (rewards + GAMMA * (flat @ values).reshape(n, actions)).argmax(1)
            if (better == policy).all():
                break
            policy = better
        found.append(values)
    return found


def new_rewards(n: int, actions: int, successors: int) -> Study:
    """Rewards drawn around their estimates, and sent with all their digits."""
    rng = np.random.default_rng(n)
    transitions = np.zeros((n, actions, n))
    for row in transitions.reshape(-1, n):
        row[rng.choice(n, successors, replace=False)] = rng.dirichlet(np.ones(successors))
    draws = rng.random((n, actions)) + 0.1 * rng.standard_normal((SCENARIOS, n, actions))
    request = {
        "transition_probabilities": transitions.tolist(),
        "scenarios": [{"rewards": rewards} for rewards in draws.tolist()],
    }
    name = f"rewards, {n} states, {actions} actions"
    return Study(name, request, lambda: ((transitions, rewards) for rewards in draws))


def inventory(varies_demand: bool, capacity: int = 20) -> Study:
    """The loop works out beforehand all that its scenarios have in common."""
    rng = np.random.default_rng(capacity)
    prices, means = rng.uniform(6, 10, SCENARIOS), rng.uniform(3, 5, SCENARIOS)

    def tables() -> Tables:
        levels = np.arange(capacity + 1)
        log_factorial, sold = gammaln(levels + 1), levels[:, None] - levels
        total = np.minimum(levels[:, None] + levels, capacity)
        fixed = np.where(levels[:, None] + levels > capacity, -np.inf, 0)
        fixed -= 2 * levels + 5 * (levels > 0)
        possible = sold >= 0
        for i in range(SCENARIOS):
            if varies_demand or i == 0:
                mean = means[i] if varies_demand else 4
                left = np.exp(levels * np.log(mean) - mean - log_factorial)[sold] * possible
                left[:, 0] += 1 - left.sum(1)
                transitions, held = left[total], left @ levels
            yield transitions, fixed + (prices[i] * (levels - held) - 0.5 * held)[total]

    scenarios = [
        {"parameters": {"price": price} | ({"mean": mean} if varies_demand else {})}
        for price, mean in zip(prices, means, strict=True)
    ]
    request = {"formulas": INVENTORY, "parameters": {"capacity": capacity}, "scenarios": scenarios}
    name = f"formulas, {'price and demand' if varies_demand else 'price'}, {capacity + 1} states"
    return Study(name, request, tables)


def verdict(ratio: float, is_met: bool) -> str:
    return f"{show_ratio(ratio)} ({'met' if is_met else 'MISSED'})"


def seconds_alone(server: Server, study: Study) -> float:
    """The solves of the scenarios when each is a request of its own, and so starts cold."""
    common = {key: value for key, value in study.request.items() if key != "scenarios"}
    total = 0.0
    for scenario in study.request["scenarios"]:
        request = common | scenario | {"gamma": GAMMA}
        if "parameters" in common:
            request["parameters"] = common["parameters"] | scenario["parameters"]
        total += server.post("/solve", json.dumps(request).encode()).json()["timing"]["solve"]
    return total


def as_arrays(study: Study) -> bytes:
    """The same request as npz, with the scenario as the first axis of what varies."""
    arrays = {key: value for key, value in study.request.items() if not isinstance(value, dict)}
    arrays |= {f"parameters.{key}": n for key, n in study.request.get("parameters", {}).items()}
    scenarios = arrays.pop("scenarios")
    if "rewards" in scenarios[0]:
        arrays["scenarios.rewards"] = [one["rewards"] for one in scenarios]
    for name in scenarios[0].get("parameters", []):
        arrays[f"scenarios.parameters.{name}"] = [one["parameters"][name] for one in scenarios]
    return harness.npz_bytes(**arrays, gamma=GAMMA)


def quickest(replies: Iterable[Reply]) -> Reply:
    return min(replies, key=lambda reply: reply.seconds)


def measure(server: Server, study: Study, table: Table) -> None:
    body = json.dumps(study.request | {"gamma": GAMMA}, separators=(",", ":")).encode()
    arrays, headers = as_arrays(study), {"Content-Type": NPZ, "Accept": NPZ}
    rounds = [
        (
            server.post("/batch", body),
            server.request("POST", "/batch", arrays, headers),
            seconds_of(lambda: numpy_loop(study)),
        )
        for _ in range(ROUNDS)
    ]
    reply, packed = quickest(one[0] for one in rounds), quickest(one[1] for one in rounds)
    answer, theirs, truth = reply.json(), min(one[2] for one in rounds), numpy_loop(study)
    for result, values in zip(answer["results"], truth, strict=True):
        np.testing.assert_allclose(result["values"], values, 0, result["error_bound"] + 1e-9)
    np.testing.assert_allclose(np.load(io.BytesIO(packed.body))["results.values"], truth, 0, 1e-6)
    overheads = (
        reply.seconds / t for t in (answer["timing"]["solve"], seconds_alone(server, study))
    )
    leads = (theirs / ours.seconds for ours in (reply, packed))
    table.add(
        study.name,
        show_seconds(reply.seconds),
        *(verdict(overhead, overhead <= OVERHEAD_BAR) for overhead in overheads),
        show_seconds(theirs),
        *(verdict(lead, lead >= NUMPY_BAR) for lead in leads),
    )


def measure_example(server: Server, name: str, parameter: str, usual: float, table: Table) -> None:
    """A shipped example, with one parameter drawn within a tenth of its usual value."""
    text = (harness.ROOT / "docs/examples" / f"{name}.mdpd").read_text()
    drawn = usual * np.random.default_rng(0).uniform(0.9, 1.1, SCENARIOS)
    scenarios = [{"parameters": {parameter: value}} for value in drawn]
    body = json.dumps({"formulas": text, "at": [], "scenarios": scenarios}).encode()
    reply = quickest(server.post("/batch", body) for _ in range(2))
    answer = reply.json()
    if answer["status"] != "optimal" or answer["n_failed"]:
        raise RuntimeError(f"{name} ended with {answer['status']}, {answer['n_failed']} failed")
    overhead = reply.seconds / answer["timing"]["solve"]
    table.add(
        name, parameter, show_seconds(reply.seconds), verdict(overhead, overhead <= OVERHEAD_BAR)
    )


def studies() -> Iterator[Study]:
    if wanted("rewards"):
        yield from (new_rewards(10, 3, 4), new_rewards(30, 4, 5), new_rewards(100, 4, 5))
    if wanted("formulas"):
        yield from (inventory(False), inventory(True), inventory(True, 60))


def race() -> None:
    table = Table(
        f"A batch of {SCENARIOS:,} scenarios on one core",
        "Scenarios",
        "Request",
        f"Over its solves (bar {OVERHEAD_BAR}x)",
        "Over the same solves, sent alone",
        "NumPy loop",
        f"Lead (bar {NUMPY_BAR}x)",
        "Lead as npz",
    )
    with serve("--cores", "1") as server:
        for study in studies():
            measure(server, study, table)
        if wanted("examples"):
            columns = "Example", "Parameter", "Request", "Over its solves"
            table = Table("The same for the examples, with no values by state", *columns)
            for example in EXAMPLES:
                measure_example(server, *example, table)


def run() -> None:
    """In a process of its own, since NumPy fixes its number of threads when it is imported."""
    one_core = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    print(subprocess.check_output([sys.executable, __file__], env=one_core, text=True), end="")


if __name__ == "__main__":
    race()
