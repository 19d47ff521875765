"""Each docs/examples/*.mdpd, against an answer that does not come from the server."""

import json
import math
import unittest
from functools import cache

from answers import check_answer, interpret, post
from server import ROOT, serve

EXAMPLES = {file.stem: file.read_text() for file in (ROOT / "docs/examples").glob("*.mdpd")}


def american_put(spot=100, strike=100, interest=0.05, volatility=0.2, steps=200):
    up, growth = math.exp(volatility / math.sqrt(steps)), math.exp(interest / steps)
    p = (growth - 1 / up) / (up - 1 / up)
    values = [0] * (steps + 2)
    for step in reversed(range(steps + 1)):
        values = [
            max(
                strike - spot * up ** (2 * k - step),
                (p * values[k + 1] + (1 - p) * values[k]) / growth,
            )
            for k in range(step + 1)
        ]
    return values[0]


def secretary(n=100):
    """Let the first r go, then hire the next who is the best so far."""
    return max(r / n * sum(1 / i for i in range(r, n)) for r in range(1, n))


def admission(room=30, arriving=0.45, fee=10, waiting_cost=0.4):
    """Admit below a threshold. The queue's length is then truncated geometric."""

    def gain(threshold):
        shares = [(arriving / (1 - arriving)) ** k for k in range(threshold + 1)]
        earned = [fee * arriving * (k < threshold) - waiting_cost * k for k in range(threshold + 1)]
        return sum(share * r for share, r in zip(shares, earned, strict=True)) / sum(shares)

    return max(map(gain, range(room + 1)))


@cache
def clinical_trial(left=20, one=(1, 1), other=(1, 1)):
    """Each treatment is given by the parameters of its beta posterior."""
    if not left:
        return 0
    return max(
        (
            a * (1 + clinical_trial(left - 1, (a + 1, b), rest))
            + b * clinical_trial(left - 1, (a, b + 1), rest)
        )
        / (a + b)
        for (a, b), rest in ((one, other), (other, one))
    )


def pig(goal=100):
    """For each banked score from the top, iterates on the turns that are left after a 1."""
    turns = {}
    for banked in reversed(range(goal)):
        before, turns[banked] = None, turns.get(banked + 1, 1)
        while before is None or abs(turns[banked] - before) > 1e-12:
            before, left = turns[banked], {}
            for score in reversed(range(banked, goal)):
                roll = (1 + before + sum(left.get(score + die, 1) for die in range(2, 7))) / 6
                left[score] = min(roll, 1 + turns[score]) if score > banked else roll
            turns[banked] = left[banked]
    return turns[0]


@cache
def treatment(stage=0, grade=0, treated=0, disabled=0):
    def worth(treat):
        risk = 0.002 * 1.6**grade * 1.04**stage * (1 - 0.35 * treat)
        total = 1 - 0.4 * disabled - 0.002 * treat
        for stroke, chance in enumerate([1 - risk, risk]):
            lives = 1 - min(1, 0.003 * 1.09**stage * (1 + disabled) + 0.25 * stroke)
            for worse, share in enumerate([0.88, 0.12]):
                after = treatment(stage + 1, min(grade + worse, 4), treat, max(disabled, stroke))
                total += 0.97 * chance * lives * share * after
        return total

    return max(map(worth, range(treated, 2))) if stage < 40 else 0


START_VALUES = {
    "treatment": treatment,
    "american-put": american_put,
    "secretary": secretary,
    "admission": admission,
    "clinical-trial": clinical_trial,
    "pig": pig,
}
INTERPRETED = {"job-search": {"points": 15}, "battery": {"capacity": 4, "points": 3}}


def case_texts():
    """The cases hold their answers, and tests/http checks them."""
    cases = json.loads((ROOT / "tests/cases/formulas.json").read_text())
    return [case["request"]["formulas"] for case in cases if "request" in case]


class Examples(unittest.TestCase):
    def test_each_has_its_known_answer(self):
        with serve() as server:
            for name, text in EXAMPLES.items():
                with self.subTest(name):
                    if name in START_VALUES:
                        answer = post(server, "/solve", text).json()
                        self.assertEqual(answer.get("status"), "optimal", answer)
                        found = answer["gain"][0] if "gain" in answer else answer["start_value"]
                        slack = answer["error_bound"] + 1e-9
                        self.assertAlmostEqual(found, START_VALUES[name](), delta=slack)
                    elif small := INTERPRETED.get(name):
                        reply = post(server, "/solve", text, parameters=small, include=["q_values"])
                        check_answer(interpret(text, small), reply.json())
                    else:
                        self.assertIn(text, case_texts())
