"""Rates and durations: every promise against all policies, and simulations against the truth."""

import itertools
import math
import random
from decimal import Decimal

from semi_markov import VANISHING, Process, random_criterion, random_policy, random_rows, seeds
from served import Served


def random_requests(count):
    for seed in seeds(count):
        rng = random.Random(seed)
        options, rate, shape = random_criterion(rng)
        rows = random_rows(rng, **shape)
        yield seed, rng, {"transitions": rows, **options}, rate


class Promises(Served):
    def assert_within(self, found, values, request, bound):
        """`values` are exact; under the average criterion, those of a vanishing discount."""
        unit = VANISHING if "criterion" in request else 1
        for got, value in zip(found, values, strict=True):
            truth = unit * value
            room = Decimal(bound) + Decimal("1e-22") * (1 + abs(truth))
            self.assertLessEqual(abs(Decimal(got) - truth), room)

    def assert_keeps(self, answer, values, request):
        found = answer.get("gain", answer["values"])
        self.assert_within(found, values, request, answer["error_bound"])


class Solving(Promises):
    def test_the_bound_covers_the_optimum_and_the_policy(self):
        for seed, rng, request, rate in random_requests(300):
            process, best = Process(request["transitions"], rate), rng.choice([min, max])
            request["objective"] = "minimize" if best is min else "maximize"
            stop = rng.choice([{}, {"tolerance": 0}, {"max_iterations": 1}])
            if rate > VANISHING and rng.random() < 0.3:
                stop = {"algorithm": "value_iteration", "max_iterations": 30}
            with self.subTest(seed=seed):
                answer = self.post("/solve", **request, **stop)
                self.assertTrue(stop or answer["converged"])
                if answer["error_bound"] is not None:
                    self.assert_keeps(answer, process.optimum(best), request)
                    self.assert_keeps(answer, process.values(answer["policy"]), request)

    def test_q_values_are_those_of_whole_steps(self):
        for seed, _, request, rate in random_requests(60):
            process = Process(request["transitions"], rate)
            with self.subTest(seed=seed):
                answer = self.post("/solve", **request, include=["q_values", "optimal_actions"])
                values, found = process.optimum(), answer["values"]
                for state, action in enumerate(answer["policy"]):
                    scale = 1e-6 * (1 + max(map(abs, found)))
                    self.assertAlmostEqual(
                        answer["q_values"][state][action], found[state], delta=scale
                    )
                    for other in process.steps[state] if "gain" not in answer else []:
                        truth = float(process.q_value(state, other, values))
                        self.assertAlmostEqual(answer["q_values"][state][other], truth, delta=scale)
                        if other in answer["optimal_actions"][state]:
                            self.assertAlmostEqual(truth, found[state], delta=scale)

    def test_a_random_policy_mixes_rates_but_draws_durations(self):
        for seed, rng, request, rate in random_requests(100):
            process = Process(request["transitions"], rate)
            policy = random_policy(rng, process)
            with self.subTest(seed=seed):
                answer = self.post("/evaluate", **request, policy=policy)
                self.assertTrue(answer["converged"])
                earned = process.values(policy)
                self.assert_keeps(answer, earned, request)
                regret = [a - b for a, b in zip(process.optimum(), earned, strict=True)]
                self.assert_within(answer["regret"], regret, request, answer["regret_bound"])

    def test_weights_take_amounts_by_step_and_by_time(self):
        weights = {"reward": 2, "wear": -3, "idle_rate": -0.5}
        for seed, rng, request, rate in random_requests(40):
            for row in request["transitions"]:
                row.update(wear=rng.random(), idle_rate=row["state"] + row["action"])
            process = Process(
                request["transitions"],
                rate,
                lambda row: 2 * Decimal(row["reward"]) - 3 * Decimal(row["wear"]),
                lambda row: -0.5 * row["idle_rate"],
            )
            with self.subTest(seed=seed):
                answer = self.post("/solve", **request, weights=weights)
                self.assert_keeps(answer, process.optimum(), request)

    def test_a_sweep_brackets_each_switch(self):
        gammas, switches = [0.05, 0.5, 0.99], 0
        for seed in seeds(40):
            rows = random_rows(random.Random(seed))
            with self.subTest(seed=seed):
                answer = self.post("/sweep", transitions=rows, gammas=gammas)
                for gamma, result in zip(gammas, answer["results"], strict=True):
                    self.assert_keeps(result, Process(rows, -Decimal(gamma).ln()).optimum(), {})
                for switch, end in itertools.product(answer["switches"], ["low", "high"]):
                    process = Process(rows, -Decimal(switch[end]).ln())
                    values, change = process.optimum(), switch["changes"][0]
                    before, after = (
                        process.q_value(change["state"], change[key], values)
                        for key in ["from", "to"]
                    )
                    self.assertEqual(before > after, end == "low")
                    switches += 1
        self.assertGreater(switches, 0)


class Simulating(Promises):
    def test_the_mean_return_is_the_value(self):
        for seed, rng, request, rate in random_requests(60):
            process = Process(request["transitions"], rate)
            policy = random_policy(rng, process)
            times = [row.get("duration", row.get("rate")) for row in request["transitions"]]
            if not all(0.01 < time < 100 for time in times) or VANISHING < rate < 0.01:
                continue  # rare events, or very many steps
            steps = {"steps": 4000, "episodes": 100} if "criterion" in request else {}
            if steps and any(row["done"] for row in request["transitions"]):
                continue  # the gain is 0 only in the limit
            with self.subTest(seed=seed):
                answer = self.post("/simulate", **request, policy=policy, start=0, **steps)
                truth = float(process.values(policy)[0] * (VANISHING if steps else 1))
                room = 5 * answer["standard_error"] + (0.05 if steps else 1e-4) * (1 + abs(truth))
                self.assertAlmostEqual(answer["mean"], truth, delta=room)

    def test_a_jump_takes_an_exponential_time(self):
        jump = {"state": 0, "action": 0, "next": 0, "rate": 4, "reward_rate": 1, "done": True}
        answer = self.post("/simulate", transitions=[jump], gamma=1, episodes=40000)
        self.assertAlmostEqual(answer["mean_time"], 1 / 4, delta=0.005)
        self.assertAlmostEqual(answer["standard_deviation"], 1 / 4, delta=0.01)
        self.assertAlmostEqual(answer["quantiles"]["0.9"], math.log(10) / 4, delta=0.02)
        for trajectory in answer["trajectories"]:
            self.assertEqual(trajectory["times"], [0, trajectory["return"]])

    def test_an_outcome_keeps_its_duration_and_its_reward_together(self):
        step = {"state": 0, "action": 0, "next": 0, "probability": 0.5}
        rows = [{**step, "duration": time, "reward": 10 * time} for time in [1, 3]]
        answer = self.post("/simulate", transitions=rows, criterion="average", steps=50)
        self.assertEqual((answer["min"], answer["max"]), (10, 10))
        self.assertAlmostEqual(answer["mean_time"], 100, delta=1)
