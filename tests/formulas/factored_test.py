"""The factored operator, against the interpreter and against the flat model.

Asking for Q-values gets the flat model. MDPD_FACTORED_BINARY is a server that otherwise factors
every program that it can. MDPD_TEST_SEEDS and MDPD_TEST_SEED are as for the random programs.
"""

import os
import random
import unittest
from pathlib import Path

from answers import check_answer, check_trajectory, interpret, post
from interpreter import Fault
from random_programs import random_program
from random_systems import random_system
from random_test import ONE, SEEDS, answer_in
from server import serve

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
FLAT = {"include": ["q_values"]}


def serve_factored(*flags):
    return serve(*flags, binary=Path(os.environ["MDPD_FACTORED_BINARY"]).resolve())


def is_factored(answer):
    return "variable_elimination" in answer["methods"]


def check_agreement(one, other):
    assert one["status"] == other["status"] == "optimal", (one["status"], other["status"])
    slack = one["error_bound"] + other["error_bound"]
    found, truth = (answer.get("gain", answer["values"]) for answer in (one, other))
    gap = max(0 if a == b else abs(a - b) for a, b in zip(found, truth, strict=True))
    assert gap <= slack, f"they differ by {gap}, with bounds of {slack}"


def check_program(server, text, parameters):
    """Returns whether it was factored."""
    reply = post(server, "/solve", text, parameters=parameters)
    try:
        model = interpret(text, parameters)
    except Fault:
        assert reply.status == 422, f"status {reply.status} for a fault"
        return False
    answer = answer_in(reply)
    check_answer(model, answer)
    few = {"episodes": 5, "trajectories": 5} | ({} if model.final else {"steps": 4})
    simulation = answer_in(post(server, "/simulate", text, parameters=parameters, **few))
    for episode in simulation["trajectories"]:
        check_trajectory(model, episode)
    return is_factored(answer)


def check_outlook(server, text, options):
    """A policy's measures, and where it leads."""
    flow = "distribution_by_stage" if "horizon" in options else "stationary"
    found, truth = (
        answer_in(post(server, "/evaluate", text, **options, include=[flow, *more]))
        for more in ([], FLAT["include"])
    )
    for name, amount in truth["start_measures"].items():
        slack = found["measure_bounds"][name] + truth["measure_bounds"][name]
        assert abs(found["start_measures"][name] - amount) <= slack, name
    assert found[flow] == truth[flow]


def check_system(server, seed):
    """Returns the criterion, if the answer came from the factors."""
    text, ends = random_system(seed)
    rng = random.Random(seed)
    options = rng.choice(
        [
            {"gamma": rng.choice([0, 0.5, 0.95, 0.999])},
            {"gamma": 0.9, "algorithm": "value_iteration"},
            {"gamma": 0.9, "objective": "minimize"},
            {"horizon": 4, "gamma": rng.choice([0.9, 1])},
            *[{"gamma": 1} if ends else {"criterion": "average"}] * 2,
        ]
    )
    answer = answer_in(post(server, "/solve", text, **options))
    check_agreement(answer, answer_in(post(server, "/solve", text, **options, **FLAT)))
    key = "policy_by_stage" if "horizon" in options else "policy"
    options |= {key: answer[key], "regret": False}
    earned = answer_in(post(server, "/evaluate", text, **options))
    check_agreement(answer, earned)
    if seed % 2:
        check_outlook(server, text, options)
    if answer["criterion"] != "average" and seed % 4 == 0:
        del options["regret"]
        steps = {} if "horizon" in options else {"steps": 300 if ends else 150}
        drawn = answer_in(post(server, "/simulate", text, **options, **steps, episodes=500))
        allowed = 5 * drawn["standard_error"] + 1e-3 * max(map(abs, answer["values"]))
        assert options["gamma"] == 0.999 or abs(drawn["mean"] - answer["start_value"]) <= allowed
    return is_factored(answer) and answer["criterion"]


class Factored(unittest.TestCase):
    def test_random_programs_agree_with_the_interpreter(self):
        factored = tried = 0
        with serve_factored() as server:
            for seed in SEEDS if ONE else SEEDS[: len(SEEDS) // 2]:
                text, parameters = random_program(seed)
                if "stage" in text:
                    continue
                with self.subTest(f"seed {seed}, parameters {parameters}:\n{text}"):
                    factored += check_program(server, text, parameters)
                    tried += 1
        self.assertTrue(ONE or factored > tried / 2, (factored, tried))

    def test_the_rows_of_a_policy_for_each_kind_of_domain(self):
        with serve_factored() as server:
            for domain in "2..5", "[4, 2.5, 3]", "x..(x + 2)":
                text = f"""
                    state x in 0..5
                    start x = 1
                    terminal x == 0
                    action a in {domain}
                    action b in -1..(x % 2)
                    w ~ bernoulli(0.3)
                    x' = 1 + (x + floor(a) + b + w) % 5
                    reward = sin(x * a + b)
                """
                found, truth = (
                    answer_in(post(server, "/solve", text, gamma=0.9, include=["occupancy", *more]))
                    for more in ([], FLAT["include"])
                )
                self.assertEqual(found["occupancy"], truth["occupancy"], domain)
                self.assertTrue(is_factored(found), domain)

    def test_random_systems_agree_with_their_flat_models(self):
        criteria = set()
        with serve_factored() as server:
            for seed in SEEDS if ONE else SEEDS[: len(SEEDS) // 16]:
                with self.subTest(f"seed {seed}:\n{random_system(seed)[0]}"):
                    criteria.add(check_system(server, seed))
        self.assertTrue(ONE or criteria >= {"discounted", "total", "finite_horizon", "average"})
