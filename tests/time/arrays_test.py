"""Rates, durations and stages in the forms of arrays, against the definitions."""

import random

from clock_test import Promises
from forms import as_pairs, cube
from semi_markov import Process, random_criterion, seeds
from stages_test import Induction, Staged

LAYOUTS = ["state-action-next", "action-state-next", "state-next-action"]


def full_rows(rng, n_states, key="probability", **more):
    """Two actions a state, each with one reward."""
    rows = []
    for state, action in [(s, a) for s in range(n_states) for a in range(2)]:
        targets = rng.sample(range(n_states), rng.randint(1, n_states))
        weights = [rng.random() + 0.01 for _ in targets]
        pair = {"state": state, "action": action, "reward": rng.uniform(-5, 5), **more}
        total = sum(weights) if key == "probability" else 1
        for target, weight in zip(targets, weights, strict=True):
            rows.append({**pair, "next": target, key: weight / total})
    return rows


def matrix(rows, column, n_states):
    found = {(row["state"], row["action"]): row[column] for row in rows}
    return [[found[state, action] for action in range(2)] for state in range(n_states)]


class Clocks(Promises):
    def test_every_form_keeps_the_bound(self):
        for seed in seeds(60):
            rng = random.Random(seed)
            options, rate, shape = random_criterion(rng)
            n, key, layout = (
                rng.randint(1, 4),
                rng.choice(["rate", "probability"]),
                LAYOUTS[seed % 3],
            )
            rows = full_rows(rng, n, key)
            for row in rows:
                row["reward_rate"] = row["state"] - 2 * row["action"]
                row.update({} if key == "rate" else {"duration": rng.uniform(0.1, 3)})
            dense = {
                "rates" if key == "rate" else "P": cube(rows, key, n, layout),
                "layout": layout,
                "rewards": matrix(rows, "reward", n),
                "cost_rates": [[2 * action - state for action in range(2)] for state in range(n)],
                **({} if key == "rate" else {"durations": cube(rows, "duration", n, layout)}),
            }
            for model in [] if shape.get("ends") else [dense, as_pairs(rows)]:
                with self.subTest(seed=seed, keys=list(model)):
                    answer = self.post("/solve", **model, **options)
                    self.assert_keeps(answer, Process(rows, rate).optimum(), options)

    def test_a_generator_is_a_chain(self):
        generator = [[-2, 2, 0], [1, -4, 3], [0, 0, 0]]
        answer = self.post("/solve", rates=generator, cost_rates=[1, 1, 0], gamma=1)
        self.assertEqual(answer["objective"], "minimize")
        for found, time_to_absorption in zip(answer["values"], [1, 0.5, 0], strict=True):
            self.assertAlmostEqual(found, time_to_absorption, delta=1e-9)


class Stages(Staged):
    def test_every_form_keeps_the_bound(self):
        for seed in seeds(60):
            rng = random.Random(seed)
            n, horizon, layout = rng.randint(1, 4), rng.randint(1, 4), LAYOUTS[seed % 3]
            stages = [full_rows(rng, n, stage=stage) for stage in range(horizon)]
            moves_vary, by_next = rng.random() < 0.5, rng.random() < 0.5
            for stage in range(0 if moves_vary else horizon):
                paid = matrix(stages[stage], "reward", n)
                stages[stage] = [
                    {**row, "stage": stage, "reward": paid[row["state"]][row["action"]]}
                    for row in stages[0]
                ]
            rows = [row for own in stages for row in own]
            pairs = as_pairs(rows)
            dense = {"layout": layout}
            moves = [cube(own, "probability", n, layout) for own in stages]
            dense.update({"P_by_stage": moves} if moves_vary else {"P": moves[0]})
            dense["rewards_by_stage"] = [
                cube(own, "reward", n, layout) if by_next else matrix(own, "reward", n)
                for own in stages
            ]
            for model, weight in [(dense, 1), (pairs, 1), (dense, -3)]:
                with self.subTest(seed=seed, keys=list(model)):
                    options = {"horizon": horizon, "gamma": 0.9, "include": "values_by_stage"}
                    weights = {} if weight == 1 else {"weights": {"reward": weight}}
                    answer = self.post("/solve", **model, **options, **weights)
                    truth = Induction(rows, n, options, scale=weight)
                    self.assert_stages(answer, truth.values())

    def test_amounts_add_to_rewards_by_stage(self):
        model = {"P": [[0.5, 0.5], [0.5, 0.5]], "rewards_by_stage": [[1, 2], [10, 20]]}
        model.update(amounts={"moves": [[0, 1], [1, 0]]}, weights={"reward": 2, "moves": -100})
        answer = self.post("/simulate", **model, horizon=2, start=0)
        self.assertEqual(answer["start_value"], 2 * (1 + 15) - 100)
        self.assertEqual((answer["min"], answer["max"]), (2 * (1 + 20) - 200, 2 * (1 + 10)))

    def test_an_infinite_reward_forbids_at_its_stage(self):
        rewards = [[[1, 5]], [[1, "-Infinity"]], [[1, 5]]]
        answer = self.post(
            "/solve", transition_probabilities=[[[1], [1]]], rewards_by_stage=rewards, horizon=3
        )
        self.assertEqual((answer["values"], answer["policy_by_stage"]), ([11], [[1], [0], [1]]))

    def test_a_cohort_ages_through_its_matrices(self):
        matrices = [[[1 - risk, risk], [0, 1]] for risk in [0.125, 0.25, 0.5]]
        answer = self.post(
            "/solve",
            P_by_stage=matrices,
            rewards=[1, 0],
            horizon=3,
            start=0,
            include="distribution_by_stage",
        )
        alive = [1, 0.875, 0.875 * 0.75, 0.875 * 0.75 * 0.5]
        self.assertEqual([shares[0] for shares in answer["distribution_by_stage"]], alive)
        self.assertEqual(answer["start_value"], sum(alive[:3]))
