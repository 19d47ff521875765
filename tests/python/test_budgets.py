"""Budgets and frontiers of random models, against the linear program. See MDPD_TEST_SEEDS."""

import os
import re
from functools import partial
from itertools import product

import mdpd
import numpy as np
import pytest
from occupancy import CRITERIA, Model, Reaching, Staged, Timed

SEEDS = range(int(os.environ.get("MDPD_TEST_SEEDS", "12")))
NEAR = 1e-7  # of the linear program
KINDS = {
    **{
        name + " with ties" * ties: partial(Model, criterion=name, ties=ties)
        for name, ties in product(CRITERIA, [False, True])
    },
    **{
        f"{name} by {clock}": partial(Timed, criterion=name, clock=clock)
        for name, clock in product(["discounted", "average"], ["rate", "duration"])
    },
    "reach": Reaching,
    "stages": Staged,
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def last_number(text):
    return float(re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?(?=,|$)", text)[-1])


def draw_limits(model):
    """Mostly near what some random policy earns, so that they bind and can be met together."""
    chances = model.draw.random(model.allowed.shape) ** 4 * model.allowed + 1e-3 * model.allowed
    chances /= chances.sum(1, keepdims=True)
    earned = model.earns(np.array([chances] * 4) if "horizon" in model.options else chances)
    earned += model.draw.normal(size=earned.shape) * model.draw.choice([0, 0, 0.1, 3])
    signs = model.draw.choice([1, 1, -1], len(earned))
    unit = np.eye(len(earned))
    return [(signs[k] * unit[k], signs[k] * round(earned[k], 2)) for k in range(1, len(earned))]


def as_constraints(model, limits):
    return [
        {"measure": name, "at_most" if row.sum() > 0 else "at_least": row.sum() * level}
        for name, (row, level) in zip(model.names[1:], limits, strict=True)
    ]


def check_refusal(model, goal, limits, refusal, sign):
    best = model.best(goal, limits)
    if "lottery" in refusal.detail:
        assert sign * last_number(refusal.detail.split(" takes")[0]) == pytest.approx(
            best, abs=1e-6
        )
    elif "without end" in refusal.detail:
        assert best == np.inf
    else:
        assert best == -np.inf, refusal.detail
        index = int(refusal.pointer.split("/")[2])
        row, kept = limits[index][0], limits[:index] if "before it" in refusal.detail else []
        level = row.sum() * last_number(refusal.detail)
        assert level == pytest.approx(-model.best(-row, kept), abs=1e-6)
        assert level > limits[index][1]


@each_kind
def test_budgets(kind):
    answered = 0
    for seed in SEEDS:
        print("seed", seed)
        model = KINDS[kind](seed, n_measures=2 + seed % 3 + 5 * (seed % 11 == 10))
        sign = -1 if seed % 4 == 3 else 1
        model.paid[0] *= 1 if kind == "reach" else sign
        goal, limits = sign * np.eye(len(model.names))[0], draw_limits(model)
        try:
            answer = mdpd.solve(
                model.request(),
                weights=None if kind == "reach" else {"m0": 1},
                objective="maximize" if sign > 0 else "minimize",
                constraints=as_constraints(model, limits),
            )
        except mdpd.Refusal as refusal:
            assert "lottery" not in refusal.detail or kind in (
                "average with ties",
                "total with ties",
            )
            check_refusal(model, goal, limits, refusal, sign)
            continue
        answered += 1
        bound, best = answer.error_bound, model.best(goal, limits)
        assert bound <= 1e-6
        assert abs(sign * answer.start_value - best) <= bound + NEAR

        by_stage = "horizon" in model.options
        chances = answer.policy_probabilities_by_stage if by_stage else answer.policy_probabilities
        chances = chances[..., : len(model.start), :]
        assert np.all(chances >= 0) and np.all(chances[..., ~model.allowed] == 0)
        np.testing.assert_allclose(chances.sum(-1), 1, atol=1e-14)
        certain = np.where((chances > 0).sum(-1) == 1, chances.argmax(-1), -1)
        policy = answer.policy_by_stage if by_stage else answer.policy
        np.testing.assert_array_equal(policy[..., : len(model.start)], certain)

        earned = model.earns(chances)
        assert abs(earned[0] - answer.start_value) <= bound + 1e-12
        stated = [answer.start_measures[name] for name in model.names[1:]]
        assert np.abs(earned[1:] - stated).max() <= bound + 1e-12
        assert all(row @ earned <= level + bound + 1e-12 for row, level in limits)

        # The prices solve the dual program.
        assert np.all(answer.shadow_prices >= 0)
        rows, levels = map(np.array, zip(*limits, strict=True))
        dual = model.best(goal - answer.shadow_prices @ rows) + answer.shadow_prices @ levels
        assert dual == pytest.approx(best, abs=1e-6)
    assert answered >= len(SEEDS) / 4


@each_kind
def test_frontiers(kind):
    for seed in SEEDS[::3]:
        print("seed", seed)
        model = KINDS[kind](seed, n_measures=2)
        both = kind == "total with ties" or (seed % 2 and kind != "reach")
        names = ["chance" if kind == "reach" else "m0", "m1"]
        sides = {"minimize": names[::-1]} if both else {"minimize": "m1", "maximize": names[0]}
        model.paid[0] *= -1 if both else 1
        answer = mdpd.frontier(model.request(), **sides)
        assert answer.complete and answer.error_bound <= 1e-6

        first, second = np.array([0, -1]), np.array([-1 if both else 1, 0])
        points = []
        for corner in answer.results:
            policy = corner.policy_by_stage if "horizon" in model.options else corner.policy
            earned = model.earns(model.chances_of(policy[..., : len(model.start)]))
            stated = [corner.start_measures[name] for name in names]
            assert np.abs(earned - stated).max() <= answer.error_bound + 1e-12
            points.append(earned)

        # Each corner is best from its own price to the next one's, and at no other.
        prices = answer.results.price
        assert prices[0] == 0 and np.all(np.diff(prices) > 0)
        for index, price in enumerate(prices):
            weights = (first + price * second) / (1 + price)
            tied = np.array(points[max(index - 1, 0) : index + 1]) @ weights
            np.testing.assert_allclose(tied, model.best(weights), rtol=0, atol=NEAR)
        assert points[-1] @ second == pytest.approx(model.best(second), abs=NEAR)
