"""Discounted families that the solver is not tuned on. Do not profile against them."""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from .model import Model, all_pairs, between, ending_in, from_table, independent


def battery(size: float = 1, seed: int = 0) -> Model:
    """Trade stored power against a mean-reverting price: periodic in the hour of the day."""
    rng, levels, prices = np.random.default_rng(seed), int(36 * size), 21
    s, a = all_pairs(24 * levels * prices, 13)
    charge = s // prices % levels + a - 6
    allowed = (charge >= 0) & (charge < levels)
    s, a, charge = s[allowed], a[allowed], charge[allowed]
    hour, price = s // (levels * prices), s % prices
    band = np.clip(np.arange(prices)[:, None] + np.arange(-3, 4), 0, prices - 1)
    drift = norm.pdf(np.arange(-3, 4), 0.1 * (10 - np.arange(prices))[:, None], 1.1)
    drift /= drift.sum(axis=1, keepdims=True)
    daily = 1 + 0.4 * np.sin(np.arange(24) * np.pi / 12) + 0.1 * rng.random(24)
    bought = np.where(a > 6, (a - 6) / 0.92, (a - 6) * 0.92)
    reward = -0.1 * daily[hour] * np.exp(0.08 * (price - 10)) * bought - 0.001 * (a - 6) ** 2
    successors = (((hour + 1) % 24 * levels + charge) * prices)[:, None] + band[price]
    return from_table(s, a, reward, successors, drift[price], 0.995)


def racetrack(size: float = 1, seed: int = 0) -> Model:
    """Barto's racetrack on a half ring: throttle may fail, and a crash goes back to the start."""
    rng, radius = np.random.default_rng(seed), int(40 * size**0.5)
    y, x = np.indices((radius + 1, 2 * radius + 1))
    track = abs(np.hypot(y, x - radius) / radius - 0.8) < 0.17 + 0.02 * rng.random(y.shape)
    row, col = np.nonzero(track)
    number = np.pad(
        np.where(track, np.cumsum(track).reshape(track.shape) - 1, -1), 4, constant_values=-1
    )
    s, a = all_pairs(row.size * 81 + 1, 9)
    cell, works = np.minimum(s // 81, row.size - 1)[:, None], np.array([1, 0])
    up = np.clip((s // 9 % 9)[:, None] + (a // 3 - 1)[:, None] * works, 0, 8)
    right = np.clip((s % 9)[:, None] + (a % 3 - 1)[:, None] * works, 0, 8)
    reached = number[row[cell] + up, col[cell] + right]
    successors = np.where(reached < 0, 3 * 81 + 40, reached * 81 + up * 9 + right)
    finished = (row[cell] + up < 4) & (col[cell] > radius)
    successors = np.where(finished, row.size * 81, successors)
    model = from_table(s, a, np.ones(s.size), successors, [0.8, 0.2], 0.99, minimize=True)
    return ending_in(model, np.arange(model.n_states) == row.size * 81)


def sysadmin(size: float = 1, seed: int = 0) -> Model:
    """A ring of computers whose faults spread; reboot at most one. States are a hypercube."""
    rng, computers = np.random.default_rng(seed), 14 + int(np.log2(size))
    s, a = all_pairs(2**computers, computers + 1)
    bit = np.arange(computers)
    up = (s[:, None] >> bit) & 1
    fails = (0.002 + 0.003 * rng.random(computers)) * (1 + 8 * (1 - np.roll(up, 1, axis=1)))
    p = np.where(up, fails, np.where(a[:, None] == bit, 0.3, 0.001))
    p = np.column_stack([p, 1 - p.sum(axis=1)])
    successors = np.column_stack([s[:, None] ^ (1 << bit), s])
    reward = up @ (1 + rng.random(computers)) / computers - 0.05 * (a < computers)
    return from_table(s, a, reward, successors, p, 0.995)


def fishery(size: float = 1, seed: int = 0) -> Model:
    """Harvest a prey and its predator under noisy Ricker growth."""
    rng, side = np.random.default_rng(seed), int(90 * size**0.5)
    s, a = all_pairs(side * side, 25)
    prey, predator = s // side / (side - 1), s % side / (side - 1)
    effort = 0.1 * np.stack([a // 5, a % 5])
    reward = effort[0] * prey + 2.5 * effort[1] * predator - 0.08 * (effort**2).sum(axis=0)
    prey, predator = prey * (1 - effort[0]), predator * (1 - effort[1])
    growth = (0.8 + 0.1 * rng.random()) * (1 - prey / 0.9) - 0.7 * predator
    years = []
    for weather, chance in ((0.8, 0.25), (1.0, 0.5), (1.2, 0.25)):
        x, x_share = between(prey * np.exp(growth) * weather * (side - 1), side)
        grown = predator * np.exp(0.9 * prey * weather - 0.15 - 0.4 * predator)
        years.append(independent((x * side, chance * x_share), between(grown * (side - 1), side)))
    successors, p = (np.hstack(tables) for tables in zip(*years, strict=True))
    return from_table(s, a, reward, successors, p, 0.97)


FAMILIES = (battery, racetrack, sysadmin, fishery)
