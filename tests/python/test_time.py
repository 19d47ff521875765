"""Rates, durations and stages as NumPy and SciPy arrays, against NumPy's own answers."""

import mdpd
import numpy as np
import pytest
import scipy.sparse as sp


def random_moves(rng, *shape):
    weights = rng.random(shape) * (rng.random(shape) < 0.6) + np.eye(shape[-1])[0]
    return weights / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_first_axis_for_the_stage(order):
    rng = np.random.default_rng(1)
    moves, rewards = random_moves(rng, 6, 3, 5, 5), rng.normal(size=(6, 5, 3))
    sparse = [sp.csr_matrix(matrix) for matrix in moves[0]]
    varying, steady = np.zeros(5), np.zeros(5)
    for stage in reversed(range(6)):
        varying = (rewards[stage] + (moves[stage] @ varying).T).max(1)
        steady = (rewards[stage] + (moves[0] @ steady).T).max(1)
    common = {"rewards_by_stage": np.asarray(rewards, order=order), "horizon": 6}
    answer = mdpd.solve(P_by_stage=np.asarray(moves, order=order), **common)
    np.testing.assert_allclose(answer.values, varying)
    for matrices in [moves[0], sparse]:
        np.testing.assert_allclose(mdpd.solve(P=matrices, **common).values, steady)


def test_a_sparse_generator():
    rng = np.random.default_rng(2)
    rates, flow, paid = 3 * random_moves(rng, 7, 7), rng.normal(size=7), rng.normal(size=(7, 7))
    np.fill_diagonal(rates, 0)
    generator = rates - np.diag(rates.sum(1))
    truth = np.linalg.solve(0.1 * np.eye(7) - generator, flow + (rates * paid).sum(1))
    for given in [generator, sp.csr_matrix(generator)]:
        answer = mdpd.solve(rates=given, reward_rates=flow, rewards=paid, discount_rate=0.1)
        np.testing.assert_allclose(answer.values, truth, atol=1e-8)


def test_a_duration_for_each_entry():
    rng = np.random.default_rng(3)
    moves, durations, costs = random_moves(rng, 7, 7), rng.uniform(1, 4, (7, 7)), rng.random(7)
    truth = np.linalg.solve(np.eye(7) - moves * 0.9**durations, costs)
    for given in [moves, sp.csr_matrix(moves)]:
        answer = mdpd.solve(P=given, durations=durations, costs=costs, gamma=0.9)
        np.testing.assert_allclose(answer.values, truth, atol=1e-8)
