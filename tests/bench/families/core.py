"""The seven core discounted families. Each takes a size factor and a seed."""

from __future__ import annotations

import numpy as np
from scipy.stats import poisson

from .model import Model, all_pairs, from_table


def garnet(size: float = 1, seed: int = 0) -> Model:
    """Random sparse: mixes fast, no locality."""
    rng, n = np.random.default_rng(seed), int(200_000 * size)
    s, a = all_pairs(n, 8)
    successors = rng.integers(n, size=(s.size, 8))
    return from_table(s, a, rng.random(s.size), successors, rng.dirichlet(np.ones(8), s.size), 0.99)


def dense(size: float = 1, seed: int = 0) -> Model:
    """Random dense: bound by memory bandwidth."""
    rng, n = np.random.default_rng(seed), int(800 * size**0.5)
    s, a = all_pairs(n, 20)
    successors = np.broadcast_to(np.arange(n), (s.size, n))
    return from_table(s, a, rng.random(s.size), successors, rng.dirichlet(np.ones(n), s.size), 0.95)


def lake(size: float = 1, seed: int = 0) -> Model:
    """A large slippery FrozenLake with a step cost: value travels far from one goal."""
    rng, side = np.random.default_rng(seed), int(400 * size**0.5)
    n = side * side
    hole = rng.random(n) < 0.02
    hole[[0, n - 1]] = False
    s, a = all_pairs(n, 4)
    heading = (a[:, None] + np.array([-1, 0, 1])) % 4
    row = np.clip(s[:, None] // side + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    col = np.clip(s[:, None] % side + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    stuck = hole[s] | (s == n - 1)
    successors = np.where(stuck[:, None], s[:, None], row * side + col)
    p = np.broadcast_to([0.1, 0.8, 0.1], successors.shape)
    reward = np.where(
        stuck, 0, -0.001 + (p * ((successors == n - 1) - 1.0 * hole[successors])).sum(1)
    )
    return from_table(s, a, reward, successors, p, 0.999)


def inventory(size: float = 1, seed: int = 0) -> Model:
    """Lost-sales stock control with a fixed order cost: many actions, banded rows."""
    rng, n, orders = np.random.default_rng(seed), int(2000 * size), 120
    s, a = all_pairs(n, orders)
    s, a = s[s + a < n], a[s + a < n]
    demand = np.arange(40)
    p = poisson.pmf(demand, 12 + rng.random())
    p /= p.sum()
    left = np.maximum((s + a)[:, None] - demand, 0)
    reward = (5.0 * ((s + a)[:, None] - left) - 0.05 * left) @ p - 2.0 * a - 30.0 * (a > 0)
    return from_table(s, a, reward, left, np.broadcast_to(p, left.shape), 0.995)


def tandem(size: float = 1, seed: int = 0) -> Model:
    """Two uniformised queues in series with a fast and a slow rate each: mixes slowly."""
    rng, side = np.random.default_rng(seed), int(200 * size**0.5)
    s, a = all_pairs(side * side, 4)
    first, second = s // side, s % side
    arrive = np.full(s.size, 0.28 + 0.01 * rng.random())
    pass_on, leave = np.where(a & 1, 0.35, 0.15), np.where(a & 2, 0.35, 0.15)
    successors = np.stack(
        [
            np.where(first < side - 1, s + side, s),
            np.where((first > 0) & (second < side - 1), s - side + 1, s),
            np.where(second > 0, s - 1, s),
            s,
        ],
        axis=1,
    )
    p = np.stack([arrive, pass_on, leave, 1 - arrive - pass_on - leave], axis=1)
    reward = -0.001 * (first + 1.5 * second + 20.0 * (a & 1) + 10.0 * (a >> 1))
    return from_table(s, a, reward, successors, p, 0.9999)


def savings(size: float = 1, seed: int = 0) -> Model:
    """A household's savings problem: the action is next period's asset level."""
    rng, levels, incomes = np.random.default_rng(seed), int(800 * size**0.5), 5
    assets, wage = np.linspace(0, 20, levels), np.linspace(0.2, 1.8, incomes)
    shocks = 0.7 * np.eye(incomes) + 0.3 * rng.dirichlet(np.ones(incomes) * 4, incomes)
    s, a = all_pairs(levels * incomes, levels)
    eaten = 1.03 * assets[s // incomes] + wage[s % incomes] - assets[a]
    s, a, eaten = s[eaten > 0], a[eaten > 0], eaten[eaten > 0]
    successors = a[:, None] * incomes + np.arange(incomes)
    return from_table(s, a, np.log(eaten), successors, shocks[s % incomes], 0.96)


def forest(size: float = 1, seed: int = 0) -> Model:
    """Forest management (wait or cut): a million short rows."""
    n, fire = int(1_000_000 * size), 0.05 + 0.01 * np.random.default_rng(seed).random()
    s, a = all_pairs(n, 2)
    successors = np.stack([np.zeros_like(s), np.minimum(s + 1, n - 1)], axis=1)
    p = np.where(a[:, None] == 0, [fire, 1 - fire], [1.0, 0.0])
    reward = np.where(s == n - 1, np.where(a == 0, 4.0, 2.0), (a == 1) & (s > 0))
    return from_table(s, a, reward, successors, p, 0.99)


FAMILIES = (garnet, dense, lake, inventory, tandem, savings, forest)
