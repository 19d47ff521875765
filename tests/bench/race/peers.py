"""The other solvers, each with the settings worth trying. Building a model is never timed."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import mdpsolver
import numpy as np
import quantecon
import stormpy
from stormpy import datastructures, environments, models

from families.core import garnet
from families.model import Model

from .reference import Bellman

# Every setting may hold "slack": the peer's own tolerance as a multiple of the one checked.
Setting = dict[str, Any]


class Peer(ABC):
    criteria: tuple[str, ...]
    repeatable = True  # whether a second solve does all the work of the first

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def series(self) -> list[list[Setting]]:
        """Each is followed for as long as it keeps up with the best. The likeliest come first."""

    def variations(self, best: Setting) -> list[Setting]:
        """What to try once the best of `series` is known."""
        return []

    @abstractmethod
    def prepare(self, setting: Setting) -> object:
        """Builds the peer's own model, once."""

    @abstractmethod
    def solve(self, setting: Setting) -> Any:
        """The timed call."""

    @abstractmethod
    def answer(self, result: Any) -> np.ndarray:
        """The values or the gains in what `solve` returned."""

    def tolerance(self, setting: Setting) -> float:
        return self.model.tolerance * setting["slack"]


class QuantEcon(Peer):
    criteria = ("discounted", "finite_horizon")

    def forms(self) -> tuple[str, ...]:
        matrix = self.model.transitions
        mostly_full = 5 * matrix.nnz > matrix.shape[0] * matrix.shape[1]
        return ("product", "pairs") if mostly_full else ("pairs",)

    def series(self) -> list[list[Setting]]:
        forms = self.forms()
        if self.model.horizon:
            return [[{"form": form}] for form in forms]
        lengths = ((20, 50, 100, 200, 500, 1000), (10, 5, 2, 1))
        methods: list[list[Setting]] = [[{"method": "mpi", "k": k} for k in ks] for ks in lengths]
        methods += [[{"method": "pi"}], [{"method": "vi"}]]
        return [
            [{"form": form, "start": "zeros"} | one for one in line]
            for form in forms
            for line in methods
        ]

    def variations(self, best: Setting) -> list[Setting]:
        return [] if self.model.horizon else [best | {"start": "default"}]

    @cached_property
    def pairs(self) -> Any:
        return discrete_dp(self.model)

    @cached_property
    def product(self) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return self.pairs.to_product_form()

    def prepare(self, setting: Setting) -> Any:
        return getattr(self, setting["form"])

    def solve(self, setting: Setting) -> Any:
        problem = self.prepare(setting)
        if self.model.horizon:
            return quantecon.markov.backward_induction(problem, self.model.horizon)[0][0]
        start = np.zeros(self.model.n_states) if setting["start"] == "zeros" else None
        # Its default of 250 iterations stops short of the answer without a word.
        options = {"epsilon": self.tolerance(setting), "max_iter": 10**9, "k": setting.get("k")}
        return problem.solve(setting["method"], start, **options).v

    def answer(self, result: Any) -> np.ndarray:
        return self.model.sign * result


def discrete_dp(model: Model) -> Any:
    with warnings.catch_warnings(action="ignore"):  # that gamma 1 needs a horizon
        return quantecon.markov.DiscreteDP(
            model.sign * model.reward, model.transitions, model.gamma, model.state, model.action
        )


def compile_quantecon() -> None:
    """Runs Numba's compiler now, so that no timed call does."""
    problem = discrete_dp(garnet(1e-4))
    for method in ("vi", "pi", "mpi"):
        problem.solve(method)
    quantecon.markov.backward_induction(problem, 2)


class MDPSolver(Peer):
    criteria = ("discounted", "average")
    repeatable = False  # it starts from its last answer

    def series(self) -> list[list[Setting]]:
        def lengths(update: str, *limits: int) -> list[Setting]:
            setting = {"algorithm": "mpi", "update": update, "parallel": update == "standard"}
            return [setting | {"parIterLim": limit} for limit in limits]

        # Policy iteration is the far end of the first series, and value iteration of the second.
        standard = {"update": "standard", "parallel": True}
        lines = [
            [*lengths("standard", 50, 200, 1000), {"algorithm": "pi"} | standard],
            [*lengths("standard", 10, 3), {"algorithm": "vi"} | standard],
        ]
        if not self.model.average:
            in_place = {"algorithm": "vi", "update": "sor", "parallel": False}
            lines += [lengths("gs", 50, 200), [*lengths("gs", 10, 3), in_place]]
        return lines

    def variations(self, best: Setting) -> list[Setting]:
        if best["parallel"]:
            return [best | {"parallel": False}]
        return [best | {"update": "sor", "SORrelaxation": factor} for factor in (1.1, 1.4)]

    @cached_property
    def solver(self) -> Any:
        model, matrix, solver = self.model, self.model.transitions, mdpsolver.model()
        # One object for each state's number, not each transition's, saves gigabytes.
        columns = np.arange(model.n_states).astype(object)[matrix.indices]
        solver.mdp(
            discount=0.5 if model.average else model.gamma,  # checked even where it is unused
            rewards=split((model.sign * model.reward).tolist(), model.first_pair),
            tranMatProbs=split(split(matrix.data.tolist(), matrix.indptr), model.first_pair),
            tranMatColumns=split(split(columns.tolist(), matrix.indptr), model.first_pair),
        )
        return solver

    def prepare(self, setting: Setting) -> Any:
        return self.solver

    def solve(self, setting: Setting) -> Any:
        options = {key: value for key, value in setting.items() if key != "slack"}
        options |= {"tolerance": self.tolerance(setting), "criterion": self.model.criterion}
        self.solver.solve(makeFinalCheck=False, **options)

    def answer(self, result: Any) -> np.ndarray:
        values = np.array(self.solver.getValueVector())
        if self.model.average:  # it returns no gain, so take what its values imply
            bellman = Bellman(self.model, np.float64)
            change = bellman.best(bellman.q_values(values)) - values
            values = np.full(values.size, (change.min() + change.max()) / 2)
        return self.model.sign * values


def split(items: list[Any], starts: np.ndarray) -> list[list[Any]]:
    return [items[start:end] for start, end in pairwise(starts.tolist())]


class Storm(Peer):
    """It is asked for no policy, which would cost it more."""

    criteria = ("discounted", "total", "average")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        # Its sound methods want rewards of at least 0.
        self.sign = -1.0 if model.reward.max() <= 0 else 1.0
        # Its long-run precision is fixed at 1e-6 of the gain. Lifting a small gain to about 1
        # spares it the accuracy that nobody else is asked for.
        self.lift = 1.0 if model.average and np.abs(model.reward).mean() < 1 else 0.0

    def series(self) -> list[list[Setting]]:
        if self.model.criterion != "total":  # it has one method for each, whatever is chosen
            return [[{"method": "topological", "sound": True}]]
        iterations = ("optimistic_value", "interval", "sound_value")
        methods = ("topological", *(f"{name}_iteration" for name in iterations))
        linear = (("gmmxx", False), ("topological", False), ("eigen", True))
        return [[{"method": method, "sound": True}] for method in methods] + [
            [{"method": "policy_iteration", "linear": name, "sound": sound}]
            for name, sound in linear
        ]

    @cached_property
    def mdp(self) -> Any:
        model = self.model
        labels = models.StateLabeling(model.n_states)
        for name, states in ("init", np.array([0])), ("end", model.terminal), ("goal", model.goal):
            labels.add_label(name)
            labels.set_states(name, datastructures.BitVector(model.n_states, states.tolist()))
        reward = (self.sign * model.reward + self.lift).tolist()
        rewards = {"": models.SparseRewardModel[float](None, reward)}
        parts = models.SparseModelComponents[float](storm_matrix(model), labels, rewards)
        return models.SparseMdp[float](parts)

    @cached_property
    def question(self) -> Any:
        model = self.model
        direction = "max" if self.sign * model.sign > 0 else "min"
        paths = {"discounted": f"Cdiscount={model.gamma}", "total": 'F "end"', "average": "LRA"}
        kind, path = ("P", 'F "goal"') if model.goal.size else ("R", paths[model.criterion])
        return stormpy.parse_properties(f"{kind}{direction}=? [{path}]")[0]

    def prepare(self, setting: Setting) -> object:
        return self.mdp, self.question

    def solve(self, setting: Setting) -> Any:
        environment = environments.sound() if setting["sound"] else environments.Environment()
        solver = environment.solver()
        solver.min_max().method = environments.MinMaxMethod[setting["method"].upper()]
        for part in solver.min_max(), solver.native():
            part.precision = stormpy.Rational(str(Fraction(f"{self.tolerance(setting):g}")))
            part.relative_termination_criterion = False
        if "linear" in setting:
            linear = environments.EquationSolverType[setting["linear"].upper()]
            solver.set_linear_equation_solver_type(linear)
        return stormpy.model_checking(self.mdp, self.question, environment=environment)

    def answer(self, result: Any) -> np.ndarray:
        values = self.sign * (np.array(result.get_value_vector(), float) - self.lift)
        values[self.model.goal] = 0
        return values


def storm_matrix(model: Model) -> Any:
    matrix = model.transitions.tocoo()
    builder = datastructures.SparseMatrixBuilder[float](
        *matrix.shape, matrix.nnz, True, True, model.n_states
    )
    groups = model.first_pair[:-1].tolist()
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), groups)
    return builder.build()


PEERS: tuple[type[Peer], ...] = (QuantEcon, Storm, MDPSolver)
