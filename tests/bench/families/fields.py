"""Discounted families from operations research, control, epidemiology, games and verification."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.stats import binom, poisson

from .model import Model, all_pairs, between, ending_in, from_table, independent


def recipe(size: float = 1, seed: int = 0) -> Model:
    """MDPSolver's published benchmark: 5 actions, 20 random successors, a loose tolerance."""
    rng, n = np.random.default_rng(seed), round(100_000 * size)
    s, a = all_pairs(n, 5)
    # Sorted draws plus 0, 1, 2, ... are distinct.
    successors = np.sort(rng.integers(n - 19, size=(s.size, 20), dtype=np.int32), axis=1)
    successors += np.arange(20, dtype=np.int32)
    p = rng.random(successors.shape)
    p /= p.sum(axis=1, keepdims=True)
    return from_table(s, a, rng.random(s.size), successors, p, 0.9, tolerance=1e-3)


def maintenance(size: float = 1, seed: int = 0) -> Model:
    """Three machines wear out and share a set-up cost: replace any subset of them."""
    rng, levels = np.random.default_rng(seed), int(36 * size ** (1 / 3))
    s, a = all_pairs(levels**3, 8)
    cost, parts = 8.0 * (a > 0), []
    for machine in range(3):
        stride, replaced = levels**machine, (a >> machine) & 1
        wear = s // stride % levels
        broken = wear == levels - 1
        cost += 25.0 * broken + 6.0 * (replaced | broken) + 2.0 * (wear / levels) ** 2
        wear = np.where(replaced | broken, 0, wear)
        rate = 0.2 + 0.2 * rng.random() + 0.3 * wear / levels
        parts.append((np.stack([wear, wear + 1], 1) * stride, np.stack([1 - rate, rate], 1)))
    return from_table(s, a, cost, *independent(*parts), 0.995, minimize=True)


def rental(size: float = 1, seed: int = 0) -> Model:
    """Jack's car rental (Sutton and Barto) with larger lots: long rows, many of them alike."""
    rng, lot = np.random.default_rng(seed), int(36 * size**0.25)
    s, a = all_pairs(lot * lot, 11)
    cars = np.stack([s // lot - (a - 5), s % lot + (a - 5)])
    allowed = (cars >= 0).all(axis=0)
    s, a, cars = s[allowed], a[allowed], np.minimum(cars[:, allowed], lot - 1)
    reward, parts, count = -2.0 * abs(a - 5), [], np.arange(12)
    for stock, stride, means in zip(cars, (lot, 1), ((3 + rng.random(), 3), (4, 2)), strict=True):
        asked, back = (poisson.pmf(count, mean) / poisson.cdf(11, mean) for mean in means)
        rented = np.minimum(np.arange(lot)[:, None], count)
        left = np.minimum((np.arange(lot)[:, None] - rented)[:, :, None] + count, lot - 1)
        day = np.zeros((lot, lot))
        np.add.at(day, (np.arange(lot)[:, None, None], left), np.outer(asked, back))
        reward += 10.0 * (rented @ asked)[stock]
        parts.append((np.arange(lot) * stride, day[stock]))
    return from_table(s, a, reward, *independent(*parts), 0.99)


def pendulum(size: float = 1, seed: int = 0) -> Model:
    """Swing up a weak pendulum, on an interpolated grid: nearly deterministic orbits."""
    rng, side, step = np.random.default_rng(seed), int(201 * size**0.5), 0.05
    s, a = all_pairs(side * side, 7)
    angle, speed = (s // side / side - 0.5) * 2 * np.pi, (s % side / (side - 1) - 0.5) * 16
    torque = (a - 3) * (0.6 + 0.1 * rng.random())
    cost = step * (angle**2 + 0.1 * speed**2 + 0.001 * torque**2)
    speed = np.clip(speed + step * (15 * np.sin(angle) + 3 * torque), -8, 8)
    turn, turn_share = between(((angle + step * speed) / (2 * np.pi) + 0.5) % 1 * side, side + 1)
    moves = independent(
        (turn % side * side, turn_share), between((speed / 16 + 0.5) * (side - 1), side)
    )
    return from_table(s, a, cost, *moves, 0.99, minimize=True)


def epidemic(size: float = 1, seed: int = 0) -> Model:
    """An SIRS outbreak with three levels of distancing, until nobody is infected."""
    rng, people = np.random.default_rng(seed), int(130 * size**0.5)
    counts = np.arange(people + 1)
    healthy, ill = np.nonzero(np.add.outer(counts, counts) <= people)
    number = np.zeros((people + 1, people + 1), int)
    number[healthy, ill] = np.arange(ill.size)
    s, a = all_pairs(ill.size, 3)
    h, i = healthy[s][:, None], ill[s][:, None]
    contact = (0.04 + 0.005 * rng.random()) * np.array([1, 0.6, 0.3])[a][:, None]
    caught, cured, waned = np.indices((5, 5, 2)).reshape(3, -1)
    p = (
        binom.pmf(np.arange(5), h, contact * i / people)[:, caught]
        * binom.pmf(np.arange(5), i, 0.012)[:, cured]
        * binom.pmf(np.arange(2), people - h - i, 0.001)[:, waned]
    )
    p /= p.sum(axis=1, keepdims=True)
    successors = number[
        np.clip(h - caught + waned, 0, people), np.clip(i + caught - cured, 0, people)
    ]
    load = ill[s] / people
    cost = load + 5 * np.maximum(load - 0.15, 0) + np.array([0, 0.05, 0.25])[a]
    return ending_in(from_table(s, a, cost, successors, p, 0.995, minimize=True), ill == 0)


def pursuit(size: float = 1, seed: int = 0) -> Model:
    """A cat hunts a mouse that tends to flee, in a room with obstacles."""
    rng, side = np.random.default_rng(seed), int(19 * size**0.25)
    free = np.pad(rng.random((side, side)) > 0.15, 1)
    row, col = np.nonzero(free)
    cells, number = row.size, np.cumsum(free).reshape(free.shape) - 1
    to = (row[:, None] + [0, 0, 1, 0, -1], col[:, None] + [0, -1, 0, 1, 0])
    step = np.where(free[to], number[to], np.arange(cells)[:, None])
    s, a = all_pairs(cells * cells, 5)
    cat, mouse = step[s // cells, a][:, None], (s % cells)[:, None]
    escapes = np.where(cat == mouse, mouse, step[s % cells])
    p = np.exp(0.7 * (abs(row[escapes] - row[cat]) + abs(col[escapes] - col[cat])))
    p /= p.sum(axis=1, keepdims=True)
    reward = 10 * (p * (escapes == cat)).sum(axis=1) - 0.1 * (a > 0)
    model = from_table(s, a, reward, cat * cells + escapes, p, 0.98)
    return ending_in(model, np.eye(cells, dtype=bool).ravel())


def consensus(size: float = 1, seed: int = 0) -> Model:
    """Aspnes and Herlihy's shared coin: a scheduler of five processes plays for heads."""
    rng, processes, barrier = np.random.default_rng(seed), 5, int(24 * size)
    local = 4**processes
    s, a = all_pairs((2 * barrier + 1) * local, processes)
    stride = 4**a
    phase = s // stride % 4  # flip, write tails, write heads, check
    counter = s // local + (phase == 2) - (phase == 1)
    others = np.clip(counter, 0, 2 * barrier) * local + s % local - phase * stride
    after = np.array([[1, 2], [3, 3], [3, 3], [0, 0]])[phase]
    heads = 0.45 + 0.01 * rng.random()
    p = np.where(phase[:, None] == 0, [1 - heads, heads], [1.0, 0.0])
    model = from_table(
        s, a, counter == 2 * barrier, others[:, None] + after * stride[:, None], p, 0.999
    )
    return ending_in(model, np.arange(model.n_states) // local % (2 * barrier) == 0)


def web(size: float = 1, seed: int = 0) -> Model:
    """Choose each page's links to steer a surfer: hubs, communities and very uneven rows."""
    rng, n = np.random.default_rng(seed), int(60_000 * size)
    layouts = np.minimum(rng.zipf(2.0, n), 30)
    s = np.repeat(np.arange(n, dtype=np.int32), layouts)
    a = (np.arange(s.size) - np.searchsorted(s, s)).astype(np.int32)
    pair = np.repeat(np.arange(s.size), np.minimum(2 + rng.zipf(1.8, s.size), 2000))
    on_site = s[pair] // 200 * 200 + (200 * rng.random(pair.size) ** 2).astype(int)
    hub = (n * rng.random(pair.size) ** 4).astype(int)
    target = np.minimum(np.where(rng.random(pair.size) < 0.97, on_site, hub), n - 1)
    clicks = rng.exponential(size=pair.size)
    clicks /= np.bincount(pair, clicks)[pair]
    matrix = sp.csr_matrix((clicks, (pair, target)), (s.size, n))
    reward = (rng.random(n) < 0.05)[s] * rng.random(s.size) - 0.01 * (a > 0)
    return Model(s, a, reward, matrix, 0.98)


def stock_by_stage(stages: int, levels: int, periodic: bool, seed: int, gamma: float) -> Model:
    """Buy ahead of an uncertain demand, at a price that swings twice over the stages."""
    s, a = all_pairs(stages * levels, 4)
    stage, stock = np.divmod(s, levels)
    later = (stage + 1) % stages if periodic else np.minimum(stage + 1, stages - 1)
    left = np.clip((stock + 2 * a)[:, None] - np.arange(7), 0, levels - 1)
    rng = np.random.default_rng(seed)
    price = 1 + 0.5 * np.sin(stage * 4 * np.pi / stages) + 0.1 * rng.random(stages)[stage]
    demand = rng.dirichlet(np.full(7, 5.0), stages)[stage]
    sold = (demand * np.minimum((stock + 2 * a)[:, None], np.arange(7))).sum(axis=1)
    reward = 1.2 * sold - 2 * a * price - 0.002 * stock
    return from_table(s, a, reward, later[:, None] * levels + left, demand, gamma)


def seasonal(size: float = 1, seed: int = 0) -> Model:
    """Daily stock control, year after year: a clock in the state makes it periodic."""
    return stock_by_stage(365, int(200 * size), True, seed, 0.9998)


def lifecycle(size: float = 1, seed: int = 0) -> Model:
    """Monthly stock control over forty years: no state is visited twice."""
    levels = int(200 * size)
    model = stock_by_stage(480, levels, False, seed, 0.997)
    return ending_in(model, np.arange(model.n_states) // levels == 479)


FAMILIES = (
    recipe,
    maintenance,
    rental,
    pendulum,
    epidemic,
    pursuit,
    consensus,
    web,
    seasonal,
    lifecycle,
)
