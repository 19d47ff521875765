"""The true answer of a model, found with NumPy and SciPy alone.

A guess only saves time: policy iteration in extended precision improves it until its Bellman
residual proves it a hundred times more accurate than the race asks.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import bicgstab, splu

from families.model import Model

MARGIN = 100
MAX_STEPS = 2000


class Bellman:
    """The operator of the model turned to maximising, each row divided by its sum."""

    def __init__(self, model: Model, precision: type = np.longdouble) -> None:
        self.model = model
        self.matrix = model.transitions.astype(precision, copy=False)
        self.reward = (model.sign * model.reward).astype(precision)
        self.scale = model.gamma / (self.matrix @ np.ones(model.n_states, precision))

    def q_values(self, values: np.ndarray) -> np.ndarray:
        return self.reward + self.scale * (self.matrix @ values)

    def best(self, q: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(q, self.model.first_pair[:-1])

    def best_pairs(self, q: np.ndarray) -> np.ndarray:
        pairs = np.flatnonzero(q == self.best(q)[self.model.state])
        return pairs[np.searchsorted(pairs, self.model.first_pair[:-1])]

    def system(self, pairs: np.ndarray) -> sp.csc_matrix:
        """I - gamma P of a policy, where terminal states lead nowhere."""
        weight = np.full(self.model.n_states, float(self.model.gamma))
        weight[self.model.terminal] = 0
        moves = sp.diags(weight) @ self.model.transitions[pairs]
        return sp.csc_matrix(sp.identity(self.model.n_states) - moves)


@dataclass
class Reference:
    answer: np.ndarray  # the values, or the gains under the average criterion
    regret: np.ndarray  # for each pair, what taking it once loses

    def error_of(self, answer: np.ndarray) -> float:
        return float(np.nan_to_num(np.abs(answer - self.answer).max(), nan=np.inf))


def find_reference(model: Model, guess: np.ndarray) -> Reference:
    """`guess` is values, relative ones under the average criterion."""
    method = {"discounted": discounted, "total": total, "average": average}.get(model.criterion)
    if method:
        bellman = Bellman(model)
        answer, q = method(bellman, model.sign * guess.astype(np.longdouble))
    else:
        bellman = Bellman(model, np.float64)
        answer, q = backward_induction(bellman)
    regret = bellman.best(q)[model.state] - q
    return Reference(model.sign * answer.astype(float), regret.astype(float))


def solve_linear(system: sp.csc_matrix, right: np.ndarray) -> np.ndarray:
    """Krylov steps suit the models that mix fast, and those fill a factorisation."""
    size = np.abs(right).max()
    unit = (right / size).astype(float)
    with np.errstate(all="ignore"):
        solution, failed = bicgstab(system, unit, rtol=1e-7, maxiter=300)
    if failed or not np.abs(system @ solution - unit).max() < 1e-3:
        solution = splu(system).solve(unit)
    return size * solution


def discounted(bellman: Bellman, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """MacQueen's bounds: the answer is within Tv + k [min, max] of Tv - v."""
    model = bellman.model
    k = model.gamma / (1 - np.longdouble(model.gamma))
    for _ in range(MAX_STEPS):
        q = bellman.q_values(values)
        change = bellman.best(q) - values
        if k * np.ptp(change) / 2 <= model.tolerance / MARGIN:
            return values + change + k * (change.min() + change.max()) / 2, q
        change[model.terminal] = -values[model.terminal]
        values = values + solve_linear(bellman.system(bellman.best_pairs(q)), change)
    raise RuntimeError("the reference did not converge")


def average(bellman: Bellman, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Odoni's bounds: the gain is between the least and the most of Tv - v. Unichain only."""
    n = bellman.model.n_states
    # The first unknown is the gain as well as that state's relative value.
    gain_column = sp.csc_matrix((np.ones(n), (np.arange(n), np.zeros(n, int))), (n, n))
    for _ in range(MAX_STEPS):
        q = bellman.q_values(values)
        change = bellman.best(q) - values
        gain = (change.min() + change.max()) / 2
        if np.ptp(change) / 2 <= bellman.model.tolerance / MARGIN:
            return np.full(n, gain), q
        system = bellman.system(bellman.best_pairs(q)) + gain_column
        values = values + solve_linear(system, change - gain)
    raise RuntimeError("the reference did not converge")


def total(bellman: Bellman, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Howard's policy iteration with direct solves, for models where it never pays to loop.

    It starts from a policy that ends, and changes an action only for a better one, so every
    policy on the way ends too.
    """
    pairs = ending_policy(bellman, bellman.q_values(values))
    values[bellman.model.terminal] = 0
    for _ in range(MAX_STEPS):
        factors = splu(bellman.system(pairs))
        for _refinement in range(3):
            residual = bellman.q_values(values)[pairs] - values
            values = values + factors.solve(residual.astype(float))
        q = bellman.q_values(values)
        better = bellman.best(q) > q[pairs] + 1e-15 * np.abs(values).max()
        if not better.any():
            return values, q
        pairs = np.where(better, bellman.best_pairs(q), pairs)
    raise RuntimeError("the reference did not converge")


def ending_policy(bellman: Bellman, q: np.ndarray) -> np.ndarray:
    """Pairs along the paths to a terminal state that lose least by `q`."""
    model, n = bellman.model, bellman.model.n_states
    loss = (bellman.best(q)[model.state] - q).astype(float) + 1e-12
    # The nodes are the states and then the pairs; the edges point backwards.
    enters = sp.csr_matrix(model.transitions.T)
    enters.data = 1e-12 / enters.data
    leaves = sp.csr_matrix((loss, (np.arange(loss.size), model.state)), (loss.size, n))
    graph = sp.bmat([[None, enters], [leaves, None]], "csr")
    _, via, _ = dijkstra(graph, indices=model.terminal, min_only=True, return_predecessors=True)
    return np.where(via[:n] < 0, model.first_pair[:-1], via[:n] - n)


def backward_induction(bellman: Bellman) -> tuple[np.ndarray, np.ndarray]:
    values = np.zeros(bellman.model.n_states)
    for _ in range(bellman.model.horizon or 0):
        q = bellman.q_values(values)
        values = bellman.best(q)
    return values, q
