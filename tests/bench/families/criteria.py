"""Total-reward, finite-horizon and average-reward families."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .core import garnet, inventory, tandem
from .fields import maintenance, pendulum
from .model import Model, all_pairs, ending_in, from_table


def slippery_moves(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of a square lake, and where it leads: to the left, ahead and to the right."""
    s, a = all_pairs(side * side, 4)
    heading = (a[:, None] + np.array([-1, 0, 1])) % 4
    row = np.clip(s[:, None] // side + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    col = np.clip(s[:, None] % side + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    return s, a, row * side + col


def reaching(model: Model, goal: np.ndarray, lost: np.ndarray) -> Model:
    """The model whose value is the chance of reaching a goal before being lost."""
    paid = replace(model, reward=model.transitions @ goal.astype(float), goal=np.flatnonzero(goal))
    return ending_in(paid, goal | lost)


def lake_costs(size: float = 1, seed: int = 0) -> Model:
    """The cheapest way across a lake, where each step costs and a hole costs far more."""
    rng, side = np.random.default_rng(seed), int(250 * size**0.5)
    hole = rng.random(side * side) < 0.02
    hole[[0, -1]] = False
    s, a, successors = slippery_moves(side)
    p = np.array([0.1, 0.8, 0.1])
    cost = 0.01 + 0.1 * side * hole[successors] @ p
    model = from_table(s, a, cost, successors, p, 1, minimize=True)
    return ending_in(model, hole | (np.arange(hole.size) == hole.size - 1))


def lake_reach(size: float = 1, seed: int = 0) -> Model:
    """The best chance of reaching one of a few goals on Gymnasium's ice: full of free loops."""
    rng, side = np.random.default_rng(seed), int(120 * size**0.5)
    cell = rng.random(side * side)
    s, a, successors = slippery_moves(side)
    model = from_table(s, a, np.zeros(s.size), successors, 1 / 3, 1)
    return reaching(model, cell < 0.002, cell > 0.82)


def gambler(size: float = 1, seed: int = 0) -> Model:
    """The gambler's problem (Sutton and Barto): many stakes, many ties, and a free stake of 0."""
    target, win = int(600 * size**0.5), 0.4 + 0.01 * np.random.default_rng(seed).random()
    s, a = all_pairs(target + 1, target // 2 + 1)
    allowed = a <= np.minimum(s, target - s)
    s, a = s[allowed], a[allowed]
    model = from_table(s, a, np.zeros(s.size), np.stack([s - a, s + a], 1), [1 - win, win], 1)
    capital = np.arange(target + 1)
    return reaching(model, capital == target, capital == 0)


def chain(size: float = 1, seed: int = 0) -> Model:
    """A long job: work with care, or hurry and risk going back to the last checkpoint."""
    rng, n = np.random.default_rng(seed), int(300_000 * size)
    s, a = all_pairs(n, 2)
    successors = np.stack([np.where(a, s - s % 10, s), np.minimum(s + 1, n - 1)], axis=1)
    slip = 0.02 + 0.2 * rng.random(s.size)
    cost = 1e-4 * np.where(a, 0.5, 1.0)
    model = from_table(s, a, cost, successors, np.stack([slip, 1 - slip], 1), 1, minimize=True)
    return ending_in(model, np.arange(n) == n - 1)


def inventory_year(size: float = 1, seed: int = 0) -> Model:
    """Stock control over 52 weeks."""
    return replace(inventory(size / 2, seed), gamma=1, horizon=52)


def pendulum_timed(size: float = 1, seed: int = 0) -> Model:
    """The swing-up in 100 steps."""
    return replace(pendulum(size, seed), gamma=1, horizon=100)


def garnet_staged(size: float = 1, seed: int = 0) -> Model:
    """A random sparse model over 40 discounted stages."""
    return replace(garnet(size / 4, seed), horizon=40)


def garnet_average(size: float = 1, seed: int = 0) -> Model:
    """A random sparse model, in the long run."""
    return replace(garnet(size / 4, seed), gamma=1, average=True)


def tandem_average(size: float = 1, seed: int = 0) -> Model:
    """The long-run cost of two queues in series."""
    return replace(tandem(size / 8, seed), gamma=1, average=True)


def maintenance_average(size: float = 1, seed: int = 0) -> Model:
    """The long-run cost of three machines."""
    return replace(maintenance(size / 3, seed), gamma=1, average=True)


TOTAL = (lake_costs, lake_reach, gambler, chain)
FINITE_HORIZON = (inventory_year, pendulum_timed, garnet_staged)
AVERAGE = (garnet_average, tandem_average, maintenance_average)
