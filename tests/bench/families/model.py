"""A benchmark model in state-action-pair form, and the helpers that build one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp


def no_states() -> np.ndarray:
    return np.empty(0, np.int32)


@dataclass
class Model:
    """Row k of `transitions` is the pair (state[k], action[k]); rows are sorted by state."""

    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    transitions: sp.csr_matrix
    gamma: float
    minimize: bool = False
    horizon: int | None = None
    average: bool = False
    tolerance: float = 1e-6
    # Each has one free self-loop, so that peers without terminal states see the same model.
    terminal: np.ndarray = field(default_factory=no_states)
    # Set where the value is the chance of reaching these states, which Storm has a faster way for.
    goal: np.ndarray = field(default_factory=no_states)

    @property
    def n_states(self) -> int:
        return int(self.transitions.shape[1])

    @property
    def criterion(self) -> str:
        if self.average:
            return "average"
        if self.horizon:
            return "finite_horizon"
        return "total" if self.gamma == 1 else "discounted"

    @property
    def sign(self) -> float:
        """Times the rewards, this gives a model to maximise."""
        return -1.0 if self.minimize else 1.0

    @cached_property
    def first_pair(self) -> np.ndarray:
        """Each state's first row, and then the number of rows."""
        return np.searchsorted(self.state, np.arange(self.n_states + 1))

    def request(self) -> dict[str, Any]:
        """The members of a request to solve this model."""
        members: dict[str, Any] = {
            "s_indices": self.state,
            "a_indices": self.action,
            "rewards": self.reward,
            "indptr": self.transitions.indptr,
            "indices": self.transitions.indices,
            "data": self.transitions.data,
            "tolerance": self.tolerance,
        }
        members |= {"criterion": "average"} if self.average else {"gamma": self.gamma}
        if self.minimize:
            members["objective"] = "minimize"
        if self.horizon:
            members["horizon"] = self.horizon
        if self.terminal.size:
            members["terminal"] = self.terminal
        return members


def all_pairs(states: int, actions: int) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(states), actions), np.tile(np.arange(actions), states)


def from_table(
    state: np.ndarray,
    action: np.ndarray,
    reward: np.ndarray,
    successors: np.ndarray,
    probabilities: Any,
    gamma: float,
    **options: Any,
) -> Model:
    """Builds a model from pairs x width tables; repeated successors add up."""
    pairs, width = successors.shape
    data = np.array(np.broadcast_to(probabilities, successors.shape), float).ravel()
    matrix = sp.csr_matrix(
        (data, successors.ravel(), np.arange(pairs + 1) * width),
        shape=(pairs, int(state.max()) + 1),
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    state, action = state.astype(np.int32), action.astype(np.int32)
    return Model(state, action, reward.astype(float), matrix, gamma, **options)


def independent(*parts: tuple[Any, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Joins (offset, probability) tables of independent events: offsets add, chances multiply."""
    offsets, chances = np.zeros((1, 1), int), np.ones((1, 1))
    for part in parts:
        offset, chance = np.broadcast_arrays(*part)
        offsets = (offsets[:, :, None] + offset[:, None, :]).reshape(len(offset), -1)
        chances = (chances[:, :, None] * chance[:, None, :]).reshape(len(chance), -1)
    return offsets, chances


def between(position: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The two grid points around each position, with the weights that interpolate it."""
    position = np.clip(position, 0, points - 1)
    low = np.minimum(position.astype(int), points - 2)
    share = position - low
    return np.stack([low, low + 1], axis=1), np.stack([1 - share, share], axis=1)


def ending_in(model: Model, is_terminal: np.ndarray) -> Model:
    """The model with these states made terminal."""
    first = np.arange(model.state.size) == model.first_pair[model.state]
    kept = np.flatnonzero(first | ~is_terminal[model.state])
    state = model.state[kept]
    ends = is_terminal[state]
    loops = sp.csr_matrix(
        (np.ones(ends.sum()), (np.flatnonzero(ends), state[ends])), (kept.size, model.n_states)
    )
    matrix = sp.csr_matrix(sp.diags(1.0 - ends) @ model.transitions[kept] + loops)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return replace(
        model,
        state=state,
        action=model.action[kept],
        reward=np.where(ends, 0.0, model.reward[kept]),
        transitions=matrix,
        terminal=np.flatnonzero(is_terminal).astype(np.int32),
    )


def shuffled_numbers(n_states: int) -> np.ndarray:
    """The number that `shuffled` gives to each state."""
    return np.random.default_rng(1).permutation(n_states).astype(np.int32)


def shuffled(model: Model) -> Model:
    """The same model with its states numbered at random."""
    number = shuffled_numbers(model.n_states)
    order = np.argsort(number[model.state], kind="stable")
    rows = model.transitions[order]
    matrix = sp.csr_matrix((rows.data, number[rows.indices], rows.indptr), rows.shape)
    matrix.sort_indices()
    return replace(
        model,
        state=number[model.state[order]],
        action=model.action[order],
        reward=model.reward[order],
        transitions=matrix,
        terminal=np.sort(number[model.terminal]),
        goal=np.sort(number[model.goal]),
    )
