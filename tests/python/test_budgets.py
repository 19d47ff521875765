"""Budgets and frontiers of random models, against the linear program. See MDPD_TEST_SEEDS."""

import os
import re
from functools import partial
from itertools import product

import mdpd
import numpy as np
import pytest
from conftest import EXAMPLES
from occupancy import CRITERIA, Model, Reaching, Staged, StagedRows, Timed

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
    "rows by stage": StagedRows,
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


THERAPY = EXAMPLES / "therapy.csv"
ASKED = {"gamma": 0.97, "start": "mild", "weights": {"qaly": 1}}
BUDGET = [{"measure": "cost", "at_most": 30000}]


@pytest.mark.parametrize("seed", range(4))
def test_the_ledger_agrees_with_the_solver(seed):
    """A tolerance of 0 takes the solver. These have worths, final values and ended episodes."""
    model = Model(seed, "total", False, 3)
    request, n = model.request() | {"horizon": 5}, len(model.start)
    kept = [row for row in request["transitions"] if row["state"] != n - 1]
    request["transitions"] = [*kept, {"state": n - 1, "m0": 2, "m1": -1, "m2": 0.5}]
    request |= {"final_values": model.draw.normal(size=n), "weights": {"m0": 1}}
    even = mdpd.evaluate(request, policy="uniform").start_measures
    limits = [{"measure": "m1", "at_most": even.m1}, {"measure": "m2", "at_least": even.m2}]
    quick, slow = (mdpd.solve(request, constraints=limits, tolerance=t) for t in (1e-9, 0))
    assert quick.start_value == pytest.approx(slow.start_value, abs=1e-9)
    again = mdpd.evaluate(request, policy_by_stage=quick.policy_probabilities_by_stage)
    np.testing.assert_allclose(again.values, quick.values, atol=1e-9)
    assert dict(again.start_measures) == pytest.approx(dict(quick.start_measures), abs=1e-9)


@pytest.mark.parametrize("criterion", ["discounted", "total", "average"])
@pytest.mark.parametrize("reach", [2, 200])
def test_the_scout_agrees_with_the_solver(criterion, reach):
    """A limit on iterations takes the solver. Short steps are factored, and long ones swept."""
    for seed in SEEDS[::4]:
        draw, n, names = np.random.default_rng(seed), 150, ["m0", "m1", "m2"][: 2 + seed % 3 % 2]
        rows = []
        for state, action in product(range(n), range(3)):
            paid = dict(zip(names, draw.random(3).tolist(), strict=False))
            steps = [-1, 1, *draw.integers(-reach, reach + 1, 3)]
            for step, chance in zip(steps, draw.dirichlet([6, 1, 1, 1, 1]).tolist(), strict=True):
                to = (state + step) % n if reach > n else min(max(state + step, 0), n - 1)
                ends = criterion == "total" and state % 10 == 0
                row = {"state": state, "action": action, "next": int(to), "probability": chance}
                rows.append(row | paid | {"done": ends})
        request = {"transitions": rows, "criterion": criterion, "start": 5, "weights": {"m0": 1}}
        request |= {"gamma": 0.95} if criterion == "discounted" else {}
        even = mdpd.evaluate(request, policy="uniform").start_measures
        limits = [{"measure": name, "at_most": 0.9 * even[name]} for name in names[1:]]
        quick = mdpd.solve(request, constraints=limits)
        slow = mdpd.solve(request, constraints=limits, max_iterations=10**6)
        assert abs(quick.start_value - slow.start_value) <= 1e-7 * slow.start_value
        assert quick.error_bound <= 1e-6
        again = mdpd.evaluate(request, policy=quick.policy_probabilities).start_measures
        assert again.m0 == pytest.approx(quick.start_value, rel=1e-8)
        assert all(again[each["measure"]] <= each["at_most"] * (1 + 1e-8) for each in limits)


def test_jobs_keep_budgets_and_frontiers(serve):
    client = mdpd.Client(serve())
    direct = client.solve(THERAPY, constraints=BUDGET, **ASKED)
    job = client.submit(THERAPY, constraints=BUDGET, **ASKED)
    kept = job.result()
    np.testing.assert_array_equal(kept.policy_probabilities, direct.policy_probabilities)
    np.testing.assert_array_equal(kept.shadow_prices, direct.shadow_prices)
    again = client.evaluate(THERAPY, policy=job.id, **ASKED)
    assert again.start_measures.cost == pytest.approx(30000)

    sides = {"gamma": 0.97, "start": "mild", "minimize": "cost", "maximize": "qaly"}
    corners = client.submit(THERAPY, operation="frontier", **sides).result().results
    assert corners.price[1] == pytest.approx(1 / direct.shadow_prices[0])
    assert corners.policy[:, 0].tolist() == ["watch", "treat", "treat"]


def test_a_batch_of_budgets_follows_the_frontier():
    sides = {"gamma": 0.97, "start": "mild", "minimize": "cost", "maximize": "qaly"}
    corners = mdpd.frontier(THERAPY, **sides).results.start_measures
    levels = np.linspace(10_000, 80_000, 15)
    scenarios = [{"constraints": {"cost.at_most": level}} for level in levels]
    found = mdpd.batch(THERAPY, constraints=BUDGET, scenarios=scenarios, check=False, **ASKED)
    expected = np.interp(levels, corners.cost, corners.qaly, left=np.nan)
    np.testing.assert_allclose(found.results.start_value, expected, rtol=1e-9)


def test_scenarios_of_formulas_are_solved_as_alone():
    model = "param p\nstate x in 0..5\nstart x = 0\naction a in 0..1\nup ~ bernoulli(p * a)\n"
    model += "x' = min(x + up, 5) if a else max(x - 1, 0)\nreward = x\nmeasure fuel = a + p * up"
    asked = {"gamma": 0.9, "constraints": [{"measure": "fuel", "at_most": 6}]}
    chances = np.linspace(0.2, 0.9, 40)
    found = mdpd.batch(model, scenarios={"parameters": {"p": chances}}, **asked).results
    alone = [mdpd.solve(model, parameters={"p": p}, **asked).start_value for p in chances]
    np.testing.assert_allclose(found.start_value, alone, rtol=1e-9)


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_a_state_that_must_not_be_the_last_is_a_limit_of_0_on_ending_there(objective):
    model = "state x in 0..4\nstart x = 2\naction a in -1..1\nup ~ bernoulli(0.3)\n"
    model += "x' = clip(x + a + up * (a == 0), 0, 4)\nreward = x * x - 5 * x + a\n"
    model += "measure moves = abs(a)\nmeasure bad = stage == 5 and (x' == 4 or x' == 2)"
    never, limit = np.inf if objective == "minimize" else -np.inf, {"moves.at_most": 2.5}
    asked = {"horizon": 6, "objective": objective}
    finals = {"final_values": [0, 0, never, 0, never], **asked}
    found = mdpd.solve(model, constraints=limit, **finals)
    same = mdpd.solve(model, constraints=limit | {"bad.at_most": 0}, **asked)
    assert found.start_value == pytest.approx(same.start_value, abs=1e-9)
    assert found.start_measures.bad == 0
    corners = mdpd.frontier(model, minimize=["moves", "bad"], **finals).results
    assert corners.start_measures.bad.tolist() == [0]
