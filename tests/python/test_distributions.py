"""Random chains that are large enough for each of the methods, against dense algebra."""

import os

import mdpd
import numpy as np
import pytest

SEEDS = range(int(os.environ.get("MDPD_TEST_SEEDS", "12")))


def draw_chain(draw):
    """Narrow or wide, with a drift, rare steps, and perhaps several closed classes."""
    n, links = draw.integers(2, 400), draw.integers(2, 7)
    back, on = draw.choice([0, 1, 3, 20, 400], 2)
    to = np.clip(np.arange(n)[:, None] + draw.integers(-back, on + 1, (n, links)), 0, n - 1)
    chain = np.zeros((n, n))
    np.add.at(chain, (np.arange(n)[:, None], to), draw.random(to.shape) ** draw.choice([1, 3]))
    if draw.random() < 0.5:
        chain += np.roll(np.eye(n), 1, 1) * draw.choice([1e-3, 1])
    return chain / chain.sum(1, keepdims=True)


def long_run(chain, start):
    """By squaring the lazy chain, which subtracts nothing."""
    power = (np.eye(len(chain)) + chain) / 2
    for _ in range(60):
        power = power @ power
        power /= power.sum(1, keepdims=True)
        power[power < 1e-140] = 0
    return start @ power


@pytest.mark.parametrize("seed", SEEDS)
def test_shares_and_visits_are_within_their_bounds(seed):
    draw = np.random.default_rng(seed)
    chain = draw_chain(draw)
    n, (state, to) = len(chain), chain.nonzero()
    start = np.full(n, 1 / n) if seed % 2 else np.eye(n)[n // 2]
    rows = [
        {"state": int(s), "action": 0, "next": int(t), "probability": chain[s, t], "reward": 0}
        for s, t in zip(state, to, strict=True)
    ]
    answer = mdpd.solve(
        {"transitions": rows}, gamma=0.999, start=start, include=["stationary", "occupancy"]
    )
    visits = np.linalg.solve(np.eye(n) - 0.999 * chain.T, start)
    assert np.abs(answer.occupancy - visits).sum() <= answer.occupancy_bound + 1e-9
    error = np.abs(answer.stationary - long_run(chain, start)).sum()
    assert error <= answer.stationary_bound + 1e-12
    assert max(answer.stationary_bound, answer.occupancy_bound) <= 1e-6
