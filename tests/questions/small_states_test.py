"""A sweep's switches in states of small value, against exact arithmetic."""

import json
from fractions import Fraction
from random import Random

from exact_chains import solve
from served import Served
from server import ROOT


def q_values(pairs, values, gamma):
    return {
        key: reward + gamma * sum(p * values[to] for to, p in row.items())
        for key, (reward, row) in pairs.items()
    }


def optimal_q_values(pairs, gamma, horizon, best=max):
    """By backward induction, or by policy iteration."""
    states = range(1 + max(state for state, _ in pairs))
    q, policy = q_values(pairs, [0] * len(states), gamma), None
    for _ in range((horizon or 1000) - 1):
        greedy = [best((key for key in pairs if key[0] == s), key=q.get) for s in states]
        if horizon:
            values = [q[key] for key in greedy]
        elif greedy == policy:
            break
        else:
            policy = greedy
            rows = [pairs[key][1] for key in policy]
            matrix = [[(i == j) - gamma * rows[i].get(j, 0) for j in states] for i in states]
            values = solve(matrix, [pairs[key][0] for key in policy])
        q = q_values(pairs, values, gamma)
    return q


def corridor(random, sign):
    """Each state may step safely, or leap and risk the pit, 0. State 1 pays 1 for ever; 2, which is
    before the rest, pays next to nothing. Some add a state whose value is 0 by cancelling."""
    small = Fraction(1, 2 ** random.choice([70, 300]))
    pairs = {(0, 0): (0, {0: 1}), (1, 0): (sign, {1: 1}), (2, 0): (sign * small, {0: 1})}
    pairs[3, 0] = 0, {2: 1}
    for state, sixteenths in enumerate(random.sample(range(2, 15), 4), 4):
        chance = Fraction(sixteenths, 16)
        pairs[state, 0] = 0, {state - 1: 1}
        pairs[state, 1] = 0, {state - 2: chance, 0: 1 - chance}
    if random.random() < 0.5:
        pairs[8, 0], pairs[9, 0] = (-sign, {9: 1}), (-sign, {9: 1})
        pairs[10, 0] = 0, {1: Fraction(1, 2), 9: Fraction(1, 2)}
    return pairs


class SmallStates(Served):
    def test_every_switch_is_found_and_true(self):
        for seed in range(12):
            random, sign = Random(seed), (1, -1)[seed % 2]
            pairs, horizon = corridor(random, sign), 9 * (seed % 3 == 0)
            best, gammas = max if sign > 0 else min, [0.0625, 0.9375]
            rows = [
                [*key, to, float(p), float(reward)]
                for key, (reward, row) in pairs.items()
                for to, p in row.items()
            ]
            options = {"horizon": horizon or None, "objective": best.__name__ + "imize"}
            answer = self.post("/sweep", transitions=rows, gammas=gammas, **options)
            with self.subTest(seed=seed):
                low, high = (optimal_q_values(pairs, Fraction(g), horizon, best) for g in gammas)
                moved = {
                    s
                    for s in range(4, 8)
                    if (low[s, 0] - low[s, 1]) * (high[s, 0] - high[s, 1]) < 0
                }
                changes = [(each, c) for each in answer["switches"] for c in each["changes"]]
                self.assertLessEqual(moved, {change["state"] for _, change in changes})
                self.assertTrue(moved)
                for switch, change in changes:
                    self.assertLess(switch["high"] - switch["low"], 1e-5)
                    for end, ahead, behind in (("low", "from", "to"), ("high", "to", "from")):
                        q = optimal_q_values(pairs, Fraction(switch[end]), horizon, best)
                        gap = q[change["state"], change[ahead]] - q[change["state"], change[behind]]
                        self.assertGreater(sign * gap, 0)

    def test_frozen_lake(self):
        lake = json.loads((ROOT / "docs/examples/frozenlake-8x8.json").read_text())
        answer = self.post("/sweep", grid=lake["grid"], gammas=[0.05, 0.2])
        before, after = (result["policy"][13] for result in answer["results"])
        changes = [change for switch in answer["switches"] for change in switch["changes"]]
        self.assertIn({"state": 13, "from": before, "to": after}, changes)
