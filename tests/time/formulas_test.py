"""Races, durations and amounts by unit of time in formulas."""

import math
from decimal import Decimal

from clock_test import Promises, random_requests
from forms import as_formulas
from semi_markov import Process

QUEUE = """
param arrival = 2
param holding = 1
option criterion = "average"
state waiting in 0..30
action admit in 0..(1 if waiting < 30 else 0)
event ~ race([arrival * admit, 3 if waiting > 0 else 0])
waiting' = waiting + (event == 0) - (event == 1)
measure admitted = event == 0
measure queue_rate = waiting
reward = 5 * admitted
cost_rate = holding * waiting
"""


def under_threshold(limit, arrival=2):
    """The admissions by unit of time, and the mean length, of an M/M/1 queue with this room."""
    shares = [(arrival / 3) ** k for k in range(limit + 1)]
    total = sum(shares)
    return arrival * (1 - shares[-1] / total), sum(k * p for k, p in enumerate(shares)) / total


def best_gain(arrival=2, holding=1):
    every = (under_threshold(limit, arrival) for limit in range(31))
    return max(5 * admitted - holding * length for admitted, length in every)


class Formulas(Promises):
    def test_the_bound_covers_the_optimum(self):
        for seed, _, request, rate in random_requests(150):
            rows = request.pop("transitions")
            with self.subTest(seed=seed):
                answer = self.post("/solve", **request, **as_formulas(rows))
                self.assertTrue(answer["converged"])
                self.assert_keeps(answer, Process(rows, rate).optimum(), request)

    def test_measures_go_by_event_or_by_time(self):
        answer = self.post("/evaluate", formulas=QUEUE, policy_formula="waiting < 4", start=0)
        admitted, length = under_threshold(4)
        self.assertAlmostEqual(answer["start_value"], 5 * admitted - length, delta=1e-6)
        self.assertAlmostEqual(answer["start_measures"]["admitted"], admitted, delta=1e-6)
        self.assertAlmostEqual(answer["start_measures"]["queue_rate"], length, delta=1e-6)
        self.assertAlmostEqual(answer["start_measures"]["reward"], 5 * admitted, delta=1e-6)
        self.assertAlmostEqual(answer["start_measures"]["cost_rate"], length, delta=1e-6)

    def test_the_parts_of_the_reward_are_reported_only_on_request(self):
        row = {"state": 0, "action": 0, "next": 0, "rate": 2, "reward": 5, "cost_rate": 3}
        lines = ["state s in 0..0", "event ~ race([2])", "reward = 5", "cost_rate = 3"]
        for model in [{"transitions": [row]}, {"formulas": lines}]:
            request = {**model, "criterion": "average", "start": 0}
            self.assertNotIn("start_measures", self.post("/solve", **request))
            for more in [{"include": ["measures"]}, {"weights": {"reward": 1}}]:
                found = self.post("/solve", **request, **more)["start_measures"]
                self.assertAlmostEqual(found["reward"], 10, delta=1e-9)
                self.assertAlmostEqual(found["cost_rate"], 3, delta=1e-9)

    def test_weights_replace_both_kinds_of_reward(self):
        answer = self.post("/solve", formulas=QUEUE, weights={"admitted": 5, "queue_rate": -2})
        self.assertAlmostEqual(answer["gain"][0], best_gain(holding=2), delta=1e-6)

    def test_each_scenario_has_its_own_clock(self):
        cases = [{"arrival": a, "holding": h} for a in [1, 2, 7] for h in [1, 0.5, 4]]
        scenarios = [{"parameters": case} for case in cases]
        answer = self.post("/batch", formulas=QUEUE, scenarios=scenarios)
        for case, result in zip(cases, answer["results"], strict=True):
            self.assertAlmostEqual(result["gain"][0], best_gain(**case), delta=1e-6)

    def test_a_simulation_follows_the_race(self):
        answer = self.post("/simulate", formulas=QUEUE, start=0, steps=4000, episodes=200)
        self.assertAlmostEqual(answer["mean"], best_gain(), delta=0.05)

    def test_a_drawn_duration_stays_with_its_outcome(self):
        lines = ["state s in 0..0", "a ~ uniform(1..3)", "b ~ uniform(0..1)", "duration = a + b"]
        lines.append("reward = 10 * a + 10 * b")
        answer = self.post("/simulate", formulas=lines, criterion="average", steps=50)
        self.assertEqual((answer["min"], answer["max"]), (10, 10))
        discount = sum(Decimal("0.5") ** (a + b) for a in [1, 2, 3] for b in [0, 1]) / 6
        answer = self.post("/solve", formulas=lines, gamma=0.5)
        self.assert_keeps(answer, [25 / (1 - discount)], {})

    def test_a_model_that_would_be_factored_keeps_its_clock(self):
        """Each of the parts is up half the time, whatever the steps take."""
        lines = ["state up[10] in 0..1", "up'[i] ~ bernoulli(0.5) for i in 0..9"]
        plain = self.post("/solve", formulas=[*lines, "reward = sum(up)"], gamma=0.9, at=[])
        self.assertIn("variable_elimination", plain["methods"])
        for clock, value in [
            (["duration = 2", "reward = sum(up)"], 5 * 0.81 / (1 - 0.81)),
            (["duration = 1", "reward_rate = sum(up)"], 5 * 0.9 / -math.log(0.9)),
            (["e ~ race([3])", "reward = sum(up)"], 5 * 9 / (3 - math.log(0.9)) / -math.log(0.9)),
        ]:
            with self.subTest(clock=clock):
                answer = self.post("/solve", formulas=lines + clock, gamma=0.9, at=[[0] * 10])
                self.assertAlmostEqual(answer["values"][0], value, delta=1e-4)
