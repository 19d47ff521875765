"""Budgets against HiGHS on the linear program over occupancies, as they are solved by hand.

mdpd's time is `timing.solve`, and HiGHS's is that of `run` on a program that it already holds."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import highspy
import numpy as np
import orjson
import scipy.sparse as sp

from families import core, criteria
from families.model import Model
from harness import NPZ, Server, Table, npz_bytes, seconds_of, serve, show_seconds, wanted
from race.contest import with_bar

BAR = 20
PATIENCE_SECONDS = 4.0
METHODS: dict[str, dict[str, Any]] = {
    "simplex": {"solver": "simplex"},
    "primal simplex": {"solver": "simplex", "simplex_strategy": 4},
    "simplex, no presolve": {"solver": "simplex", "presolve": "off"},
    "interior point": {"solver": "ipm"},
}


def staged(model: Callable[[], Model], horizon: int) -> Model:
    return replace(model(), horizon=horizon, gamma=1.0)


# Each with its number of limits.
MODELS: dict[str, tuple[Callable[[], Model], int]] = {
    "tiny_garnet": (partial(core.garnet, 1e-4), 1),
    "small_garnet": (partial(core.garnet, 1e-3), 1),
    "small_garnet_3": (partial(core.garnet, 1e-3), 3),
    "small_lake": (partial(criteria.lake_costs, 0.004), 1),
    "small_tandem": (partial(criteria.tandem_average, 0.004), 1),
    "small_stages": (partial(staged, partial(core.garnet, 1e-4), 40), 1),
    "garnet": (partial(core.garnet, 0.005), 1),
    "garnet_3": (partial(core.garnet, 0.005), 3),
    "lake": (partial(criteria.lake_costs, 0.1), 1),
    "tandem": (partial(criteria.tandem_average, 0.1), 1),
    "stages": (partial(staged, partial(core.garnet, 1e-3), 50), 1),
}


@dataclass
class Case:
    """Each action uses random amounts of some resources. Every state is as likely a start."""

    model: Model
    uses: np.ndarray  # by resource and pair

    @property
    def start(self) -> np.ndarray:
        return np.full(self.model.n_states, 1 / self.model.n_states)

    @property
    def names(self) -> list[str]:
        return [f"use{k}" for k in range(len(self.uses))]

    def body(self) -> bytes:
        model, rows = self.model, self.model.transitions.tocoo()
        by_pair = {"state": model.state, "action": model.action, "reward": model.reward}
        by_pair |= dict(zip(self.names, self.uses, strict=True))
        arrays = ("s_indices", "a_indices", "rewards", "indptr", "indices", "data", "tolerance")
        options = {key: value for key, value in model.request().items() if key not in arrays}
        columns = {name: column[rows.row] for name, column in by_pair.items()}
        return npz_bytes(
            **columns, next=rows.col, probability=rows.data, start=self.start, **options
        )

    def program(self, limits: list[float]) -> highspy.HighsLp:
        """Under the average criterion it is the shorter one, for one recurrent class."""
        model, n = self.model, self.model.n_states
        leaves = sp.csr_matrix(sp.identity(n))[model.state].T
        enters = model.transitions.T * (1 if model.average else model.gamma)
        flow, arriving, stages = leaves - enters, self.start, model.horizon or 1
        if model.horizon:
            flow = sp.kron(sp.identity(stages), leaves) - sp.kron(sp.eye(stages, k=-1), enters)
            arriving = np.r_[self.start, np.zeros(n * (stages - 1))]
        elif model.average:
            flow = sp.vstack([sp.csr_matrix(flow)[1:], np.ones(model.state.size)])
            arriving = np.r_[np.zeros(n - 1), 1]
        kept = np.setdiff1d(np.arange(flow.shape[0]), model.terminal)
        matrix = sp.csc_matrix(sp.vstack([sp.csr_matrix(flow)[kept], np.tile(self.uses, stages)]))
        lp = highspy.HighsLp()
        lp.num_row_, lp.num_col_ = matrix.shape
        lp.col_cost_ = np.tile(-model.sign * model.reward, stages)
        lp.col_lower_, lp.col_upper_ = np.zeros(lp.num_col_), np.full(lp.num_col_, math.inf)
        lp.row_lower_ = np.r_[arriving[kept], np.full(len(limits), -math.inf)]
        lp.row_upper_ = np.r_[arriving[kept], limits]
        lp.a_matrix_.start_, lp.a_matrix_.index_ = matrix.indptr, matrix.indices
        lp.a_matrix_.value_ = matrix.data
        return lp


def make_case(name: str) -> Case:
    make, n_limits = MODELS[name]
    model = make()
    uses = np.random.default_rng(1).random((n_limits, model.state.size))
    return Case(model, uses * ~np.isin(model.state, model.terminal))


def binding_limits(server: Server, case: Case, body: bytes) -> list[float]:
    """Halfway from what the best policy uses to what the one that uses least of all does."""
    least = "&".join(f"weights.{name}=1" for name in case.names) + "&objective=minimize"
    ends = [server.post(f"/solve?{query}", body, NPZ).json() for query in ("", least)]
    return [sum(end["start_measures"][name] for end in ends) / 2 for name in case.names]


def run_highs(lp: highspy.HighsLp, options: dict[str, Any], limit: float) -> tuple[float, float]:
    """The seconds and the optimum; the seconds are infinite if it found none within the limit."""
    solver = highspy.Highs()
    for key, value in {"output_flag": False, "time_limit": limit, **options}.items():
        solver.setOptionValue(key, value)
    solver.passModel(lp)
    seconds = seconds_of(solver.run)
    is_solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return seconds if is_solved else math.inf, solver.getObjectiveValue()


def best_of_highs(lp: highspy.HighsLp, optimum: float) -> tuple[float, str]:
    best = (PATIENCE_SECONDS, "")
    for name, options in reversed(METHODS.items()):
        for _ in range(3):
            seconds, value = run_highs(lp, options, best[0])
            if abs(value - optimum) <= 1e-5 * abs(optimum):
                best = min(best, (seconds, name))
            if seconds > 0.1:
                break
    return best


def race(server: Server, name: str, table: Table) -> None:
    case = make_case(name)
    body = case.body()
    limits = binding_limits(server, case, body)
    query = "&".join(
        f"constraints.{name}.at_most={limit!r}"
        for name, limit in zip(case.names, limits, strict=True)
    )
    answers = [orjson.loads(server.post(f"/solve?{query}", body, NPZ).body) for _ in range(5)]
    answer, ours = answers[0], min(answer["timing"]["solve"] for answer in answers)
    if answer["status"] != "optimal":
        raise RuntimeError(f"{name}: {answer['status']}")
    theirs, method = best_of_highs(case.program(limits), -case.model.sign * answer["start_value"])
    over = "" if method else "over "
    table.add(
        name,
        case.model.criterion,
        f"{case.model.n_states:,}",
        len(limits),
        answer["iterations"],
        show_seconds(ours),
        over + show_seconds(theirs) + (f" ({method})" if method else ""),
        over + with_bar(theirs / ours, BAR),
    )


def run() -> None:
    columns = "Model", "Criterion", "States", "Limits", "Solves", "mdpd", "HiGHS's best", "Ratio"
    table = Table("Budgets", *columns)
    with serve() as server:
        for name in filter(wanted, MODELS):
            race(server, name, table)
