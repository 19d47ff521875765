"""/evaluate against SciPy, /simulate against QuantEcon, and /sweep against cold solves."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import orjson
import scipy.linalg
import scipy.sparse as sp
from quantecon import MarkovChain
from scipy.sparse import linalg

from families import core
from families.model import Model
from harness import (
    NPZ,
    Server,
    Table,
    best_of,
    npz_bytes,
    serve,
    show_ratio,
    show_seconds,
    wanted,
)
from race.contest import with_bar

Answer = dict[str, Any]
Solver = tuple[str, Callable[[float], np.ndarray]]

MODELS: dict[str, Callable[[], Model]] = {
    "small_lake": partial(core.lake, 8**2 / 400**2),
    "small_garnet": partial(core.garnet, 0.001),
    "lake": partial(core.lake, 0.5),
    "garnet": partial(core.garnet, 0.25),
}
EVALUATE_BAR, SIMULATE_BAR, SWEEP_BAR = 3, 3, 2
EPISODES, STEPS = 10_000, 1000
GAMMAS = np.linspace(0.8, 0.99, 20).round(2)
REPEATS = 3
PATIENCE_SECONDS = 5.0
DENSE_STATES = 1000
FILLS_IN = {"garnet"}  # its LU factors would be nearly dense


def fastest(server: Server, path: str, body: bytes, repeats: int = REPEATS) -> tuple[Answer, float]:
    """The answer with the least `timing.solve`, and the seconds of the quickest whole request."""
    replies = [server.post(path, body, NPZ) for _ in range(repeats)]
    answer = min((orjson.loads(reply.body) for reply in replies), key=solve_seconds)
    if answer["status"] != "optimal":
        raise RuntimeError(f"{path}: {answer['status']}")
    return answer, min(reply.seconds for reply in replies)


def solve_seconds(answer: Answer) -> float:
    return float(answer["timing"]["solve"])


class Case:
    """A model with its optimal policy, and the chain that the policy leaves."""

    def __init__(self, server: Server, name: str) -> None:
        self.name, self.model = name, MODELS[name]()
        members = self.model.request()
        self.body = npz_bytes(**members)
        policy = np.array(server.post("/solve", self.body, NPZ).json()["policy"])
        self.body_with_policy = npz_bytes(**members, policy=policy)
        start = np.full(policy.size, 1 / policy.size)
        self.body_with_start = npz_bytes(**members, policy=policy, start=start)
        rows = np.flatnonzero(self.model.action == policy[self.model.state])
        self.chain, self.reward = self.model.transitions[rows], self.model.reward[rows]


# ---- Evaluation


class TooSlowError(Exception):
    pass


def iterate(method: Any, system: Any, reward: np.ndarray, atol: float, limit: float) -> np.ndarray:
    deadline = time.perf_counter() + limit

    def watch(_: object) -> None:
        if time.perf_counter() > deadline:
            raise TooSlowError

    extra = {"callback_type": "x"} if method is linalg.gmres else {}
    return method(system, reward, rtol=0, atol=atol, callback=watch, **extra)[0]


def scipy_solvers(case: Case) -> Iterator[Solver]:
    """Each takes a limit in seconds. Picking the rows and forming the system are not timed."""
    model, reward, n = case.model, case.reward, case.model.n_states
    system = sp.csr_matrix(sp.identity(n) - model.gamma * case.chain)
    if n <= DENSE_STATES:
        dense = system.toarray()
        yield "solve", lambda _: scipy.linalg.solve(dense, reward)
    if case.name not in FILLS_IN:
        by_column = system.tocsc()
        yield "spsolve", lambda _: linalg.spsolve(by_column, reward)
    # Their stopping rule proves less than ours, so any setting counts that turns out near enough.
    for method in (linalg.bicgstab, linalg.gmres, linalg.lgmres, linalg.gcrotmk):
        for looseness in (math.sqrt(n), 1):
            atol = looseness * model.tolerance * (1 - model.gamma)
            yield method.__name__, partial(iterate, method, system, reward, atol)


def best_of_scipy(case: Case, ours: np.ndarray) -> tuple[float, str]:
    best = (PATIENCE_SECONDS, "")
    for name, solver in scipy_solvers(case):
        attempt = partial(solver, 1.5 * best[0])
        with contextlib.suppress(TooSlowError):
            if np.abs(attempt() - ours).max() <= 2 * case.model.tolerance:
                best = min(best, (best_of(REPEATS, attempt), name))
    if not best[1]:
        raise RuntimeError(f"{case.name}: no solver of SciPy agrees with /evaluate")
    return best


def race_evaluation(server: Server, cases: list[Case]) -> None:
    table = Table("Evaluating a policy", "Model", "States", "mdpd", "SciPy's best", "Ratio")
    for case in cases:
        answer, _ = fastest(server, "/evaluate?regret=false", case.body_with_policy)
        ours = solve_seconds(answer)
        theirs, name = best_of_scipy(case, np.array(answer["values"]))
        times = show_seconds(ours), f"{show_seconds(theirs)} ({name})"
        table.add(
            case.name, f"{case.model.n_states:,}", *times, with_bar(theirs / ours, EVALUATE_BAR)
        )


# ---- Simulation


def best_of_quantecon(case: Case, answer: Answer) -> float:
    """Only its paths of states are timed: not its cumulative sums, nor adding up the rewards."""
    forms = [case.chain, *([case.chain.toarray()] if case.model.n_states <= DENSE_STATES else [])]
    rng, times = np.random.default_rng(0), []
    for form in forms:
        draw = partial(
            MarkovChain(form).simulate_indices, STEPS, num_reps=EPISODES, random_state=rng
        )
        returns = case.reward[draw()] @ case.model.gamma ** np.arange(STEPS)
        if abs(returns.mean() - answer["mean"]) > 8 * answer["standard_error"]:
            raise RuntimeError(f"{case.name}: the mean is {returns.mean()}, not {answer['mean']}")
        times.append(best_of(REPEATS, draw))
    return min(times)


def race_simulation(server: Server, cases: list[Case]) -> None:
    title = f"Simulating {EPISODES:,} episodes of {STEPS:,} steps, from random states"
    table = Table(title, "Model", "mdpd", "Steps a second", "QuantEcon", "Ratio")
    for case in cases:
        path = f"/simulate?episodes={EPISODES}&steps={STEPS}"
        answer, _ = fastest(server, path, case.body_with_start)
        ours, theirs = solve_seconds(answer), best_of_quantecon(case, answer)
        speed = f"{EPISODES * answer['mean_length'] / ours / 1e6:,.0f} million"
        ratio = with_bar(theirs / ours, SIMULATE_BAR)
        table.add(case.name, show_seconds(ours), speed, show_seconds(theirs), ratio)


# ---- Sweeps


def cold_solves(server: Server, case: Case, swept: Answer) -> tuple[float, float]:
    """The seconds of solving, and of whole requests."""
    solving = requests = 0.0
    for result in swept["results"]:
        answer, seconds = fastest(server, f"/solve?gamma={result['gamma']}", case.body, repeats=2)
        apart = np.abs(np.array(answer["values"]) - result["values"]).max()
        if apart > answer["error_bound"] + result["error_bound"]:
            raise RuntimeError(f"{case.name}: the sweep is off by {apart} at {result['gamma']}")
        solving, requests = solving + solve_seconds(answer), requests + seconds
    return solving, requests


def race_sweeps(server: Server, cases: list[Case]) -> None:
    title = f"Sweeping {len(GAMMAS)} gammas from {GAMMAS[0]} to {GAMMAS[-1]}, against cold solves"
    columns = "Sweep", "Cold", "Solving alone", "With narrowing", "Whole requests"
    table = Table(title, "Model", *columns)
    path = "/sweep?gammas=" + ",".join(map(str, GAMMAS))
    for case in cases:
        plain, _ = fastest(server, f"{path}&max_refinements=0", case.body, repeats=2)
        narrowed, request = fastest(server, path, case.body, repeats=2)
        solving, requests = cold_solves(server, case, narrowed)
        more = f"{narrowed['refinements']} more solves"
        table.add(
            case.name,
            show_seconds(solve_seconds(plain)),
            show_seconds(solving),
            with_bar(solving / solve_seconds(plain), SWEEP_BAR),
            f"{show_ratio(solving / solve_seconds(narrowed))} ({more})",
            with_bar(requests / request, SWEEP_BAR),
        )


def run() -> None:
    """ONLY picks models, or one of evaluate, simulate and sweep."""
    races = {"evaluate": race_evaluation, "simulate": race_simulation, "sweep": race_sweeps}
    chosen = [race for name, race in races.items() if wanted(name)]
    names = [name for name in MODELS if wanted(name)]
    if not chosen and not names:
        return
    with serve() as server:
        cases = [Case(server, name) for name in names or MODELS]
        for race in chosen or races.values():
            race(server, cases)
