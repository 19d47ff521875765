"""Chances far below the bound, and runs too long for any residual, against exact fractions."""

import random
from fractions import Fraction

from served import Served

# After Haddad and Monmege: an edge is reached only by N - 1 lucky tosses in a row.
LUCKY_RUN = """mdp
const int N; const bool may_dawdle = false;
module walk
  x : [0..2*N] init N;
  [] x = N -> 0.75 : (x'=N-1) + 0.25 : (x'=N+1);
  [] x = N & may_dawdle -> 0.5 : true + 0.25 : (x'=N-1) + 0.25 : (x'=N+1);
  [] x > 0 & x < N -> 0.5 : (x'=x-1) + 0.5 : (x'=N);
  [] x > N & x < 2*N -> 0.5 : (x'=x+1) + 0.5 : (x'=N);
endmodule"""
STEPS = "Tmin=? [F x=0 | x=2*N]"


def rare_ring(seed, n=24, weights=(1, 2, 3, 1e-6, 1e-12)):
    """Each state's actions, as weights by next state. State n is the goal, and n + 1 is lost."""
    rng, ring = random.Random(seed), []
    for state in range(n):
        actions = []
        for action in range(rng.randint(1, 3)):
            moves = [1] * (action == 0) + rng.choices(range(-3, 4), k=rng.randint(action > 0, 2))
            row = {(state + move) % n: rng.choice(weights) for move in moves}
            if state == 0 or rng.random() < 0.2:
                row[n] = rng.choice([1, 1e-30, 1e-60])
                row[n + 1] = rng.choice([1, 1e-6])
            actions.append({to: weight / sum(row.values()) for to, weight in row.items()})
        ring.append(actions)
    return ring


def rows_of(ring):
    return [
        [state, action, to, chance, 0]
        for state, actions in enumerate(ring)
        for action, row in enumerate(actions)
        for to, chance in row.items()
    ]


def exact_chances(rows):
    """Of a chain, by eliminating one state after another."""
    n = len(rows)
    rows = [{to: Fraction(weight) for to, weight in row.items()} for row in rows]
    for state, row in enumerate(rows):
        row.pop(state, None)
        leaving = sum(row.values())
        row = rows[state] = {to: weight / leaving for to, weight in row.items()} or {n + 1: 1}
        for later in rows[state + 1 :]:
            if share := later.pop(state, 0):
                for to, weight in row.items():
                    later[to] = later.get(to, 0) + share * weight
    chances = [0] * n + [1, 0]
    for state in reversed(range(n)):
        chances[state] = sum(weight * chances[to] for to, weight in rows[state].items())
    return chances


class Tiny(Served):
    def run_of(self, asked, **parameters):
        return self.post("/solve", prism=LUCKY_RUN, property=asked, parameters=parameters, at=[])

    def reach(self, rows, goal, objective="maximize", **more):
        asked = {"criterion": "reach", "goal": [goal], "objective": objective, **more}
        return self.post("/solve", transitions=rows, terminal=[goal, goal + 1], **asked)

    def test_a_chain_is_proven_however_long_it_takes(self):
        for n in 50, 100, 300, 900:
            for asked, truth in ("Pmax=? [F x=0]", Fraction(3, 4)), (STEPS, 3 * 2 ** (n - 1) - 2):
                answer = self.run_of(asked, N=n)
                self.assertEqual(answer["status"], "optimal", n)
                off = abs(Fraction(answer["start_value"]) - truth)
                self.assertLessEqual(off, answer["error_bound"])
                self.assertLess(off / truth, 1e-13)

    def test_a_chance_that_underflows_proves_nothing(self):
        self.assertEqual(self.run_of("Pmax=? [F x=0]", N=1100)["status"], "precision_limit")

    def test_unproven_values_are_still_what_the_policy_earns(self):
        answer = self.run_of(STEPS, N=200, may_dawdle=True)
        earned = [3 * 2**199 - 2, 4 * 2**199 - 2]
        self.assertLess(min(abs(answer["start_value"] / steps - 1) for steps in earned), 1e-13)

    def test_a_quicker_action_is_no_tie_if_it_loses_a_tiny_chance(self):
        rows = [[1, 0, 0, 1, 0], [2, 0, 3, 0.5, 0], [2, 0, 4, 0.5, 0]]
        for action, (leak, chance) in enumerate([(2e-9, 1e-12), (1e-9, 4e-12)]):
            rows += [[0, action, 1, 1 - leak, 0], [0, action, 3, leak * chance, 0]]
            rows += [[0, action, 4, leak * (1 - chance), 0]]
        answer = self.reach(rows, 3)
        self.assertAlmostEqual(answer["values"][0] / 4e-12, 1, 7)
        self.assertEqual(answer["policy"][0], 1)

    def test_no_action_improves_a_tiny_least_chance(self):
        for seed in *range(10), 53, 117, 133, 163, 231:  # those defeat the search by residuals
            self.check_ring(seed)

    def check_ring(self, seed):
        ring = rare_ring(seed)
        answer = self.reach(rows_of(ring), len(ring), "minimize")
        earned = exact_chances([ring[s][answer["policy"][s]] for s in range(len(ring))])
        for state, actions in enumerate(ring):
            chance = earned[state]
            self.assertLessEqual(abs(answer["values"][state] - chance), 1e-6 * chance, seed)
            for row in actions:
                onward = {to: Fraction(weight) for to, weight in row.items() if to != state}
                total = sum(weight * earned[to] for to, weight in onward.items())
                self.assertGreaterEqual(total, (1 - 1e-6) * chance * sum(onward.values()), seed)

    def test_a_search_that_only_creeps_comes_to_an_end(self):
        rows = rows_of(rare_ring(1159, 60, (1, 2, 3, 1e-20)))
        answer = self.reach(rows, 60, "minimize", max_iterations=40000, at=[])
        self.assertIn(answer["status"], ["optimal", "precision_limit"])
