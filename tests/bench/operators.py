"""Logit choice against Newton's method in NumPy, and intervals against Storm.

Building a model is never timed. Each peer gets the settings that are quickest among those that
bring it within the tolerance of mdpd's proven answer.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sparse_linalg
import stormpy
from stormpy import datastructures, environments, models

import harness
from families.core import dense, garnet, inventory, tandem
from families.criteria import lake_reach, reaching
from families.fields import consensus
from families.model import Model, all_pairs, from_table

TOLERANCE = 1e-6
ENOUGH_SECONDS = 0.3  # of repeats for one figure

Timed = tuple[float, np.ndarray]  # the seconds, and the values
LinearSolver = Callable[[Any, np.ndarray], np.ndarray]


def quickest(trial: Callable[[], Timed]) -> Timed:
    start, best = time.perf_counter(), trial()
    while time.perf_counter() - start < ENOUGH_SECONDS:
        best = min(best, trial(), key=lambda timed: timed[0])
    return best


def solve(server: harness.Server, members: dict[str, Any]) -> Timed:
    body = harness.npz_bytes(**members)

    def trial() -> Timed:
        answer = server.post("/solve", body, harness.NPZ).json()
        if not answer["converged"]:
            raise RuntimeError(f"{answer['status']}, with the bound {answer['error_bound']}")
        return answer["timing"]["solve"], np.array(answer["values"])

    return min(trial(), quickest(trial), key=lambda timed: timed[0])


def add_row(table: harness.Table, name: str, model: Model, ours: float, theirs: float) -> None:
    seconds = map(harness.show_seconds, (ours, theirs))
    size = f"{model.n_states:,}", f"{model.transitions.nnz:,}"
    table.add(name, *size, *seconds, harness.show_ratio(theirs / ours))


# ---- Logit choice


def bus(states: int) -> Model:
    """Rust's model: keep an engine whose upkeep rises with its mileage, or replace it."""
    s, a = all_pairs(states, 2)
    mileage = np.where(a, 0, s)
    successors = np.minimum(mileage[:, None] + np.arange(3), states - 1)
    reward = -10.0 * a - 0.2 * mileage / states
    return from_table(s, a, reward, successors, [0.35, 0.63, 0.02], 0.9999)


def krylov(matrix: Any, vector: np.ndarray) -> np.ndarray:
    return np.asarray(sparse_linalg.bicgstab(matrix, vector, rtol=1e-3)[0])


def superlu(matrix: Any, vector: np.ndarray) -> np.ndarray:
    """The diagonal dominates, so no pivoting is needed. By rows, the bus's factors fill up."""
    return np.asarray(sparse_linalg.splu(matrix.tocsc(), diag_pivot_thresh=0).solve(vector))


def newton(model: Model, temperature: float, linear: LinearSolver) -> Callable[[], Timed]:
    """Every state has the same actions, as in the scripts that estimate such models."""
    n, is_dense = model.n_states, linear is np.linalg.solve
    reward = model.reward.reshape(n, -1)
    rows = model.transitions.toarray() if is_dense else model.transitions
    identity = np.eye(n) if is_dense else sp.identity(n, format="csr")
    pairs = np.arange(reward.size)

    def mix(chances: np.ndarray) -> Any:
        if is_dense:
            return (chances[:, None, :] @ rows.reshape(n, -1, n))[:, 0]
        return sp.csr_matrix((chances.ravel(), pairs, model.first_pair)) @ rows

    def trial() -> Timed:
        start, values = time.perf_counter(), np.zeros(n)
        while True:
            q = reward + model.gamma * (rows @ values).reshape(n, -1)
            best = q.max(axis=1)
            odds = np.exp((q - best[:, None]) / temperature)
            total = odds.sum(axis=1)
            change = best + temperature * np.log(total) - values
            if np.abs(change).max() <= TOLERANCE * (1 - model.gamma):
                return time.perf_counter() - start, values + change
            values = values + linear(identity - model.gamma * mix(odds / total[:, None]), change)

    return trial


LOGIT: dict[str, tuple[Callable[[], Model], float, list[LinearSolver]]] = {
    "bus, 90": (partial(bus, 90), 1, [np.linalg.solve, superlu]),
    "bus, 175": (partial(bus, 175), 1, [np.linalg.solve, superlu]),
    "bus, 100,000": (partial(bus, 100_000), 1, [superlu]),
    "garnet, small": (partial(garnet, 0.00025), 0.1, [np.linalg.solve, krylov]),
    "garnet": (partial(garnet, 0.25), 0.1, [krylov]),
    "dense": (partial(dense, 0.25), 0.1, [np.linalg.solve, krylov]),
    "tandem": (partial(tandem, 0.2), 0.1, [superlu]),
}


def race_logit(server: harness.Server) -> None:
    table = harness.Table(
        "Logit choice", "Model", "States", "Transitions", "mdpd", "NumPy", "Ratio"
    )
    for name, (family, temperature, solvers) in LOGIT.items():
        if not harness.wanted(name.split(",")[0]):
            continue
        model = family()
        model = replace(model, reward=model.sign * model.reward, minimize=False)
        ours, values = solve(server, model.request() | {"temperature": temperature})
        theirs = [quickest(newton(model, temperature, linear)) for linear in solvers]
        assert all(np.abs(found - values).max() <= 3 * TOLERANCE for _, found in theirs), name
        add_row(table, name, model, ours, min(seconds for seconds, _ in theirs))


# ---- Intervals


def bounds_of(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """A fifth of each probability to either side."""
    given = model.transitions.data
    return np.where(given < 1, 0.8 * given, 1), np.minimum(1.2 * given, 1)


def interval_request(model: Model) -> dict[str, Any]:
    lower, upper = bounds_of(model)
    members = {key: value for key, value in model.request().items() if key != "data"}
    if model.goal.size:
        del members["gamma"]
        members |= {"criterion": "reach", "goal": model.goal}
    return members | {"lower": lower, "upper": upper}


def storm_model(model: Model) -> Any:
    """A discount is a sure share of each row that leads to one more state, the end."""
    matrix, n, gamma = model.transitions, model.n_states, model.gamma
    lower, upper = (gamma * side for side in bounds_of(model))
    builder = datastructures.SparseMatrixBuilder[stormpy.Interval](0, 0, 0, False, True, 0)
    starts = set(model.first_pair.tolist())
    for row in range(matrix.shape[0] + 1):
        if row in starts:
            builder.new_row_group(row)
        is_end = row == matrix.shape[0]
        for at in range(0) if is_end else range(*matrix.indptr[row : row + 2]):
            interval = stormpy.Interval(lower[at], upper[at])
            builder.add_next_value(row, int(matrix.indices[at]), interval)
        if is_end or gamma < 1:
            builder.add_next_value(row, n, stormpy.Interval(1 if is_end else 1 - gamma))
    labels = models.StateLabeling(n + 1)
    for name, states in ("init", [0]), ("end", [n]), ("goal", model.goal.tolist()):
        labels.add_label(name)
        labels.set_states(name, datastructures.BitVector(n + 1, states))
    paid = [stormpy.Interval(reward) for reward in [*model.reward.tolist(), 0]]
    rewards = {"": models.SparseRewardModel[stormpy.Interval](None, paid)}
    parts = models.SparseModelComponents[stormpy.Interval](builder.build(), labels, rewards)
    return models.SparseMdp[stormpy.Interval](parts)


def storm(model: Model, truth: np.ndarray) -> float:
    """Its robust value iteration proves nothing, so it stops as early as the truth allows."""
    mdp = storm_model(model)
    text = 'Pmax=? [F "goal"]' if model.goal.size else 'Rmax=? [F "end"]'
    question = stormpy.parse_properties(text)[0]

    def trial(digits: int) -> Timed:
        environment = environments.Environment()
        solver = environment.solver().min_max()
        solver.method = environments.MinMaxMethod.VALUE_ITERATION
        solver.precision = stormpy.Rational(f"1/{10**digits}")
        solver.relative_termination_criterion = False
        mode, start = stormpy.UncertaintyResolutionMode.ROBUST, time.perf_counter()
        result = stormpy.model_checking(
            mdp, question, uncertainty_resolution_mode=mode, environment=environment
        )
        return time.perf_counter() - start, np.array(result.get_value_vector()[:-1], float)

    digits = 6
    while digits < 15:
        seconds, values = quickest(partial(trial, digits))
        error = np.abs(values - truth).max()
        if error <= TOLERANCE:
            return seconds
        digits += max(1, int(np.ceil(np.log10(error / TOLERANCE))))
    raise RuntimeError(f"Storm stays {error:g} from mdpd's values")


def garnet_reach(size: float) -> Model:
    model = replace(garnet(size), gamma=1)
    place = np.arange(model.n_states) % 50
    return reaching(model, place == 1, place >= 30)


def coin(size: float) -> Model:
    model = replace(consensus(size), gamma=1)
    ends = np.isin(np.arange(model.n_states), model.terminal)
    heads = ends & (np.arange(model.n_states) > model.n_states // 2)
    return reaching(model, heads, ends & ~heads)


def stock(size: float) -> Model:
    model = inventory(size)
    return replace(model, reward=(model.reward - model.reward.min()) / 100, gamma=0.95)


INTERVALS: dict[str, Callable[[], Model]] = {
    "garnet, small": partial(garnet, 0.00025),
    "garnet": partial(garnet, 0.02),
    "inventory": partial(stock, 0.04),
    "garnet_reach, small": partial(garnet_reach, 0.00025),
    "garnet_reach": partial(garnet_reach, 0.04),
    "lake_reach, small": partial(lake_reach, 0.05),
    "lake_reach": partial(lake_reach, 0.3),
    "consensus": partial(coin, 0.25),
}


def race_intervals(server: harness.Server) -> None:
    table = harness.Table("Intervals", "Model", "States", "Transitions", "mdpd", "Storm", "Ratio")
    for name, family in INTERVALS.items():
        if harness.wanted(name.split(",")[0]):
            model = family()
            ours, values = solve(server, interval_request(model))
            add_row(table, name, model, ours, storm(model, values))


def run() -> None:
    with harness.serve() as server:
        race_logit(server)
        race_intervals(server)
