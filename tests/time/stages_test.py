"""Rows that vary by stage, and infinite final values, against backward induction in fractions."""

import math
import random
from fractions import Fraction

from semi_markov import seeds
from served import Served


class Induction:
    """It maximises. A value is a Fraction, or -inf."""

    def __init__(self, rows, n_states, options, column="reward", scale=1):
        self.rows, self.n, self.column, self.scale = rows, n_states, column, scale
        self.horizon, self.gamma = options["horizon"], Fraction(options["gamma"])
        self.worth = {int(state): worth for state, worth in options.get("terminal", {}).items()}
        final = map(float, options.get("final_values", [0] * n_states))
        self.final = [value if math.isinf(value) else Fraction(value) for value in final]

    def pairs(self, stage, state):
        own, usual = {}, {}
        for row in self.rows:
            if row["state"] == state and row.get("stage") in [stage, None]:
                (usual if row.get("stage") is None else own).setdefault(row["action"], []).append(
                    row
                )
        return {a: rows for a, rows in (usual | own).items() if rows[0]["reward"] != "-Infinity"}

    def q_value(self, rows, after):
        later = [0 if row.get("done") else after[row["next"]] for row in rows]
        if -math.inf in later:
            return -math.inf
        chances = [Fraction(row["probability"]) for row in rows]
        return sum(
            chance * (self.scale * Fraction(row[self.column]) + self.gamma * value)
            for chance, row, value in zip(chances, rows, later, strict=True)
        ) / sum(chances)

    def values(self, choose=lambda stage, state, q_values: max(q_values.values())):
        table = [[self.worth.get(state, self.final[state]) for state in range(self.n)]]
        for stage in reversed(range(self.horizon)):
            now = []
            for state in range(self.n):
                q_values = {
                    a: self.q_value(r, table[0]) for a, r in self.pairs(stage, state).items()
                }
                now.append(
                    self.worth[state] if state in self.worth else choose(stage, state, q_values)
                )
            table.insert(0, now)
        return table


def random_request(rng, *, infinite):
    """Action 0 always has rows. The others come and go, or are forbidden for a stage."""
    n, horizon, varies = rng.randint(1, 5), rng.randint(1, 5), not infinite or rng.random() < 0.6
    rows = []
    for stage in [None, *range(horizon + 1 if varies else 0)]:
        for state, action in [(s, a) for s in range(n) for a in range(3)]:
            if (stage, action) != (None, 0) and rng.random() < 0.6:
                continue
            weights = [rng.random() + 0.01 for _ in range(rng.randint(1, 3))]
            is_forbidden = action > 0 and rng.random() < 0.2
            for weight in weights:
                row = {"state": state, "action": action, "next": rng.randrange(n)}
                row.update(probability=weight / sum(weights), done=rng.random() < 0.1)
                row["reward"] = "-Infinity" if is_forbidden else rng.uniform(-5, 5)
                rows.append({**row, "wear": rng.random(), **({"stage": stage} if varies else {})})
    rng.shuffle(rows)
    options = {"horizon": horizon, "gamma": rng.choice([0, 0.9, 1, 1]), "actions": [0, 1, 2]}
    options["final_values"] = [
        "-Infinity" if infinite and rng.random() < 0.3 else rng.uniform(-9, 9) for _ in range(n)
    ]
    if n > 1 and rng.random() < 0.3:
        options["terminal"] = {str(n - 1): 7}
    return rows, n, options


class Staged(Served):
    def assert_near(self, found, truth, bound):
        if truth == -math.inf:
            self.assertEqual(found, "-Infinity")
        else:
            self.assertLessEqual(abs(Fraction(found) - truth), bound)

    def assert_stages(self, answer, table):
        self.assertTrue(answer["converged"])
        for found, values in zip(answer["values_by_stage"], table, strict=True):
            for got, truth in zip(found, values, strict=True):
                self.assert_near(got, truth, answer["error_bound"])


class Rows(Staged):
    def cases(self, count):
        for seed in seeds(count):
            rows, n, options = random_request(random.Random(seed), infinite=seed % 2)
            yield seed, {"transitions": rows, **options}, Induction(rows, n, options)

    def test_the_bound_covers_the_optimum_and_the_policy(self):
        for seed, request, truth in self.cases(150):
            with self.subTest(seed=seed):
                answer = self.post("/solve", **request, include=["values_by_stage", "q_values"])
                self.assert_stages(answer, best := truth.values())
                policy = answer["policy_by_stage"]
                self.assert_stages(answer, truth.values(lambda t, s, q, by=policy: q[by[t][s]]))
                for action, rows in truth.pairs(0, 0).items():
                    found = answer["q_values"][0][action]
                    self.assert_near(found, truth.q_value(rows, best[1]), 1e-9)

    def test_every_stage_has_its_q_values(self):
        for seed, request, truth in self.cases(60):
            with self.subTest(seed=seed):
                answer, best = (
                    self.post("/solve", **request, include="q_values_by_stage"),
                    truth.values(),
                )
                self.assertEqual(len(answer["q_values_by_stage"]), truth.horizon)
                for stage, table in enumerate(answer["q_values_by_stage"]):
                    for state, q_values in enumerate(table):
                        pairs = {} if state in truth.worth else truth.pairs(stage, state)
                        self.assertEqual(
                            {a for a, q in enumerate(q_values) if q is not None}, set(pairs)
                        )
                        for action, rows in pairs.items():
                            self.assert_near(
                                q_values[action], truth.q_value(rows, best[stage + 1]), 1e-9
                            )

    def test_later_q_values_are_those_of_a_shorter_horizon(self):
        rows = [[0, 0, 0, 0.7, 1], [0, 0, 1, 0.3, 2], [0, 1, 1, 0.5, 3], [0, 1, 2, 0.5, 0]]
        rows += [[1, 0, 0, 1, -1], [2, 1, 2, 1, 0.5]]
        for more in [
            {"objective": "minimize"},
            {"temperature": 2},
            {"l1_radius": 0.2},
            {"criterion": "reach", "goal": [2]},
        ]:
            with self.subTest(**more):
                asked = {"transitions": rows, "include": "q_values_by_stage", **more}
                shorter = [self.post("/solve", **asked, horizon=h)["q_values"] for h in (3, 2, 1)]
                self.assertEqual(
                    self.post("/solve", **asked, horizon=3)["q_values_by_stage"], shorter
                )

    def test_a_random_policy_is_evaluated(self):
        for seed, request, truth in self.cases(60):
            with self.subTest(seed=seed):
                answer = self.post(
                    "/evaluate", **request, policy="uniform", include="values_by_stage"
                )
                earned = truth.values(lambda t, s, q: sum(q.values()) / len(q))
                self.assert_stages(answer, earned)
                for found, best, own in zip(
                    answer["regret"], truth.values()[0], earned[0], strict=True
                ):
                    loss = 0 if best == own else float(best - own)
                    self.assertAlmostEqual(float(found), loss, delta=answer["regret_bound"] + 1e-14)

    def test_a_simulation_earns_the_value(self):
        for seed, request, truth in self.cases(40):
            if (value := truth.values()[0][0]) > -math.inf:
                with self.subTest(seed=seed):
                    answer = self.post("/simulate", **request, start=0, episodes=2000)
                    self.assert_near(answer["mean"], value, 5 * answer["standard_error"] + 1e-9)
                    paid = {row["reward"] for row in request["transitions"]}
                    self.assertLessEqual(set(answer["trajectories"][0]["rewards"]), paid)

    def test_measures_follow_the_stages(self):
        for seed, request, _ in self.cases(40):
            request.pop("terminal", None)
            n, rows = len(request.pop("final_values")), request["transitions"]
            with self.subTest(seed=seed):
                answer = self.post(
                    "/solve", **request, weights={"wear": -2}, start=0, include="values_by_stage"
                )
                self.assert_stages(answer, Induction(rows, n, request, "wear", -2).values())
                by = answer["policy_by_stage"]
                earned = Induction(rows, n, request).values(lambda t, s, q, by=by: q[by[t][s]])
                self.assert_near(answer["start_measures"]["reward"], earned[0][0], 1e-9)


class Endings(Staged):
    def test_formulas_may_rule_out_a_last_state(self):
        """All the stock must be sold, and the last sales fetch less."""
        lines = ["option horizon = 3", "state stock in 0..7", "action sell in 0..min(stock, 2)"]
        lines += ["stock' = stock - sell", "final = inf if stock > 0 else 0"]
        for cost, values in [("sell * sell", [1, 3, 12]), ("sell * (3 - stage)", [1, 4, 12])]:
            answer = self.post("/solve", formulas=[*lines, f"cost = {cost}"], at=[1, 3, 6, 7])
            self.assertEqual(answer["values"], [*values, "Infinity"])

    def test_a_model_that_would_be_factored_takes_them_too(self):
        lines = ["state up[10] in 0..1", "action fix in 0..1", "reward = -fix"]
        lines.append("up'[i] ~ bernoulli(1 if fix else 0.5) for i in 0..9")
        for more in [
            {"formulas": [*lines, "final = 0 if any(up) else -inf"]},
            {"formulas": lines, "final_values": ["-Infinity"] + [0] * 1023},
        ]:
            answer = self.post("/solve", **more, horizon=50, at=[[0] * 10])
            self.assertEqual(answer["values"], [-1])
