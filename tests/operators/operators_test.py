"""Each way to ask for logit choice or uncertain probabilities gives the reference's values."""

import itertools
import json
import math
import random
from urllib.parse import urlencode

import forms
from reference import (
    STATES,
    back_up,
    by_pair,
    greatest_mean,
    only,
    q_values,
    random_rows,
    seeded,
    solve,
)
from served import Served
from server import wait_until

LAYOUTS = "state-action-next", "action-state-next", "state-next-action"
KINDS = [
    (["probability"], {"temperature": 2}),
    (["lower", "upper"], {"nature": "worst"}),
    (["lower", "upper"], {"nature": "best", "temperature": 0.5}),
    (["probability"], {"l1_radius": 0.3}),
    (["probability"], {"l1_radius": 1.5, "nature": "best"}),
    (["count"], {"confidence": 0.9}),
]


def questions(count):
    for rng in seeded(count):
        for columns, options in KINDS:
            criterion = rng.choice([{"gamma": 0.4}, {"gamma": 1, "horizon": 3}])
            yield rng, only(random_rows(rng), *columns), options | criterion


class Answers(Served):
    def assert_values(self, answer, truth):
        self.assertEqual(answer["status"], "optimal", answer)
        for found, value in zip(answer["values"], truth, strict=True):
            self.assertAlmostEqual(found, value, delta=answer["error_bound"] + 1e-12)

    def post_file(self, body, kind, options):
        reply = self.server.send("POST", f"/solve?{urlencode(options)}", body, kind)
        self.assertEqual(reply.status, 200, reply.body)
        return reply.json()


class Forms(Answers):
    def test_tables(self):
        for _, rows, options in questions(4):
            truth = solve(rows, options)
            csv, npz = forms.as_csv(rows).encode(), forms.as_npz(forms.as_columns(rows))
            self.assert_values(self.post("/solve", transitions=rows, **options), truth)
            self.assert_values(self.post_file(csv, "text/csv", options), truth)
            self.assert_values(self.post_file(npz, "application/x-npz", options), truth)

    def test_arrays_of_bounds(self):
        for rng in seeded(6):
            rows, options = random_rows(rng), {"gamma": 0.4}
            truth = solve(rows, options)
            for layout in LAYOUTS:
                answer = self.post("/solve", **forms.as_arrays(rows, layout), **options)
                self.assert_values(answer, truth)
            for row in rows:
                row["reward"] = row["state"] - 3 * row["action"] * (row["state"] % 2)
            truth, pairs = solve(rows, options), forms.as_pairs(rows)
            self.assert_values(self.post("/solve", **pairs, **options), truth)
            npz = forms.as_npz(pairs)
            self.assert_values(self.post_file(npz, "application/x-npz", options), truth)

    def test_formulas_and_their_scenarios(self):
        for _, rows, options in questions(2):
            if "probability" not in rows[0]:
                continue
            text, bonuses = forms.as_formulas(rows), [i / 8 for i in range(36)]
            self.assert_values(self.post("/solve", formulas=text, **options), solve(rows, options))
            scenarios = [{"parameters": {"bonus": bonus}} for bonus in bonuses]
            results = self.post("/batch", formulas=text, scenarios=scenarios, **options)["results"]
            for i in 1, 35:
                paid = [
                    row | {"reward": row["reward"] + bonuses[i] * row["action"]} for row in rows
                ]
                self.assert_values(results[i], solve(paid, options))

    def test_formulas_that_would_be_factored(self):
        """The parts are independent, so their logit values add."""

        def machines(parts):
            return f"""
                state worn[{parts}] in 0..1
                action mend[{parts}] in 0..1
                worn'[i] ~ bernoulli(0.1 if mend[i] else 0.3 + worn[i] / 2) for i in 0..{parts}-1
                cost = 2 * sum(worn) + sum(mend)"""

        one, seven = (
            self.post("/solve", formulas=machines(n), gamma=0.9, temperature=1) for n in (1, 7)
        )
        self.assertAlmostEqual(seven["values"][0], 7 * one["values"][0], delta=1e-6)

    def test_costs_turn_both_players_round(self):
        for _, rows, options in questions(1):
            truth = [-value for value in solve(rows, options)]
            for row in rows:
                row["cost"] = -row.pop("reward")
            self.assert_values(self.post("/solve", transitions=rows, **options), truth)

    def test_bounds_beside_an_estimate_count_only_for_nature(self):
        rows = only(random_rows(random.Random(1)), "probability", "lower", "upper")
        plain = self.post("/solve", transitions=rows, gamma=0.4)
        self.assert_values(plain, solve(only(rows, "probability"), {"gamma": 0.4}))
        self.assertEqual(plain["ignored_columns"], ["lower", "upper"])
        worst = self.post("/solve", transitions=rows, gamma=0.4, nature="worst")
        self.assert_values(worst, solve(rows, {"gamma": 0.4}))


class Operations(Answers):
    def test_a_given_policy_and_its_regret(self):
        for rng, rows, options in questions(3):
            policy = [[p, 1 - p] for p in rng.choices([0, 0.25, 1], k=STATES)]
            answer = self.post("/evaluate", transitions=rows, policy=policy, **options)
            earned, best = solve(rows, options | {"policy": policy}), solve(rows, options)
            self.assert_values(answer, earned)
            for regret, high, low in zip(answer["regret"], best, earned, strict=True):
                self.assertAlmostEqual(regret, high - low, delta=answer["regret_bound"] + 1e-12)

    def test_stored_models_jobs_and_batches(self):
        for _, rows, options in questions(1):
            truth, model = solve(rows, options), self.post("/models", transitions=rows)["id"]
            self.assert_values(self.post("/solve", model=model, **options), truth)
            path = f"/jobs/{self.post('/jobs', transitions=rows, **options)['id']}/result"
            wait_until(lambda path=path: self.server.send("GET", path).status != 409)
            self.assert_values(self.server.send("GET", path).json(), truth)
            scenarios = [options, options | {"rewards": list(range(STATES))}]
            same, repaid = self.post("/batch", model=model, scenarios=scenarios)["results"]
            self.assert_values(same, truth)
            self.assert_values(repaid, solve([r | {"reward": r["state"]} for r in rows], options))

    def test_natures_rows_are_in_their_sets_and_give_the_values(self):
        for _, rows, options in questions(3):
            if "horizon" in options or options.keys() == {"gamma", "temperature"}:
                continue
            answer = self.post("/solve", transitions=rows, include=["nature_rows"], **options)
            plain = {"gamma": options["gamma"], "temperature": options.get("temperature", 0)}
            self.assert_values(answer, solve(answer["nature_rows"], plain))
            chosen = by_pair(answer["nature_rows"])
            for pair, outcomes in by_pair(rows).items():
                chance = {row["next"]: row["probability"] for row in chosen[pair]}
                moved = 0
                for row in outcomes:
                    found = chance.pop(row["next"], 0)
                    self.assertLessEqual(row.get("lower", 0) - 1e-12, found)
                    self.assertLessEqual(found, row.get("upper", 1) + 1e-12)
                    moved += abs(found - row.get("probability", found))
                self.assertLessEqual(moved, options.get("l1_radius", 0) + 1e-12)
                self.assertEqual(chance, {})

    def test_a_table_has_no_place_for_natures_rows(self):
        rows = only(random_rows(random.Random(2)), "lower", "upper")
        body = json.dumps({"transitions": rows, "gamma": 0.5, "include": ["nature_rows"]})
        with self.server.connect() as connection:
            connection.request("POST", "/solve", body, {"Accept": "text/csv"})
            self.assertEqual(connection.getresponse().status, 406)

    def test_a_simulation_follows_nature_and_the_drawn_actions(self):
        for _, rows, options in questions(1):
            options = {key: options[key] for key in options.keys() - {"horizon"}} | {"gamma": 0.4}
            run = self.post("/simulate", transitions=rows, start=0, episodes=4000, **options)
            room = 5 * run["standard_error"] + 1e-4
            self.assertAlmostEqual(run["mean"], run["optimal_value"], delta=room)
            if "temperature" not in options:
                self.assertAlmostEqual(run["optimal_value"], solve(rows, options)[0], delta=1e-6)


class LongLogitModels(Served):
    def test_values_and_probabilities_solve_the_equation(self):
        """Too large for a full matrix. At low temperatures, pairs enter and leave the chain."""
        for rng in seeded(6):
            n, jump = rng.choice([140, 400]), rng.choice([1, 3, 20])
            rows = [
                {"state": s, "action": a, "next": min(start + step, n - 1), "probability": 0.5}
                | {"reward": -5 * a - start / 50 + math.sin(s * a)}
                for s in range(n)
                for a, start in enumerate([s, 0, max(0, s - 7)])
                for step in (0, jump)
            ]
            options = {"gamma": 0.999, "temperature": rng.choice([1e-9, 0.01, 0.1, 3])}
            answer = self.post("/solve", transitions=rows, **options)
            self.assertTrue(answer["converged"])
            values, temperature = answer["values"], options["temperature"]
            for value, improved in zip(values, back_up(rows, options, values), strict=True):
                self.assertAlmostEqual(value, improved, delta=1e-8)
            table = zip(
                values, q_values(rows, options, values), answer["policy_probabilities"], strict=True
            )
            for value, q, chances in table if temperature > 1e-9 else []:
                for x, chance in zip(q, chances, strict=True):
                    self.assertAlmostEqual(chance, math.exp((x - value) / temperature), delta=1e-5)


def layered_game(rng, best, sign, stages=150):
    """The rows and their chances, by backward induction. A stage has three states: the last is
    decided one way, and the others may swap. Whoever passes them all ends the other way."""
    n, is_won_early = 3 * stages, rng.random() < 0.5
    rows, chances = [], [is_won_early] * n + [not is_won_early] * 2 + [is_won_early]
    sure = {"action": 2, "lower": 1, "upper": 1}
    for here in reversed(range(0, n, 3)):
        rows.append(sure | {"state": here + 2, "next": n + 2})
        for state in here, here + 1:
            found = []
            for action in range(2):
                outcomes = [
                    {"state": state, "action": action, "next": here + 3 + i}
                    | {"lower": rng.uniform(0.2, 0.3), "upper": rng.uniform(0.4, 0.9)}
                    for i in range(3)
                ]
                merits = [sign * chances[row["next"]] for row in outcomes]
                found.append(sign * greatest_mean(outcomes, merits, None))
                rows += outcomes
            chances[state] = best(found)
        if best is max:
            rows += [sure | {"state": here + i, "next": here + 1 - i} for i in (0, 1)]
            chances[here] = chances[here + 1] = max(chances[here : here + 2])
    return rows, chances


class LongChances(Answers):
    def test_a_tail_of_tiny_chances_is_proven(self):
        for rng in seeded(2):
            for best, sign in itertools.product([min, max], [1, -1]):
                rows, chances = layered_game(rng, best, sign)
                ends = range(len(chances) - 3, len(chances))
                answer = self.post(
                    "/solve",
                    transitions=rows,
                    criterion="reach",
                    goal=[state for state in ends if chances[state]],
                    avoid=[state for state in ends if not chances[state]],
                    objective="maximize" if best is max else "minimize",
                    nature="best" if (best is max) == (sign > 0) else "worst",
                )
                self.assert_values(answer, chances)
                self.assertLess(answer["error_bound"], 1e-9)
