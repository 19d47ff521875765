"""Stages that are backed up as a stencil, against the layers, which a request for Q-values gets."""

import random
import unittest

from answers import post
from factored_test import FLAT, check_agreement
from random_test import answer_in
from server import serve

MODELS = 60


def random_counter(rng):
    """Only its probabilities vary by stage, but for a change that some make halfway."""
    top, pick = rng.choice([70, 129, 2100]), rng.choice
    late = pick(["0", "0", "(stage > 20)"])
    lines = [
        f"option horizon = 40\noption gamma = {pick([1, 0.9])}",
        pick(["state x in 0..{0}", "state y in 0..1\nstate x in 0..{0}\ny' = y"]).format(top),
        f"action a in 0..{pick([0, 1, 3, 10, '1 + (x > 40)', f'1 + {late}'])}",
        pick(["", "", "terminal x > 50 and x < 55 worth x / 3"]),
        pick(
            [
                "d ~ bernoulli(0.9 / (1 + a + stage / 9))",
                "d ~ binomial(3, 0.5 + 0.4 * sin(stage + (x > 30)))",
                "d ~ categorical([stage / 80, 0.5 - stage / 80, 0.25, 0.25])",
            ]
        ),
        pick(
            [
                f"x' = clip(x + d - (a > 0) - {late}, 0, {top})",
                f"x' = 0 if d == 1 and a < 2 else min(x + a + d, {top})",
                "x' = max(x - (d >= a), 0)",
            ]
        ),
        pick(["", "", "done = d == 1 and a == 1"]),
        pick(["reward = ", "cost = "])
        + pick([f"7 * (d >= a) * a - {late}", "sin(x + a) + d * a", "cos(x * d + a)", "d - 1"]),
        pick(["", "final = sqrt(x)"]),
    ]
    return "\n".join(lines)


class Stencil(unittest.TestCase):
    def test_it_agrees_with_the_layers(self):
        differ = 0
        with serve() as server:
            for seed in range(MODELS):
                text = random_counter(random.Random(seed))
                with self.subTest(f"seed {seed}:\n{text}"):
                    found = answer_in(post(server, "/solve", text))
                    truth = answer_in(post(server, "/solve", text, **FLAT))
                    check_agreement(found, truth)
                    self.assertLessEqual(found["error_bound"], 2 * truth["error_bound"])
                    policy = {"policy_by_stage": found["policy_by_stage"], "regret": False}
                    check_agreement(found, answer_in(post(server, "/evaluate", text, **policy)))
                    differ += found["error_bound"] != truth["error_bound"]
        self.assertGreater(differ, MODELS / 2, "the stencil counts its rounding in its own way")
