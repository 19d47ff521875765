"""Factored models at extreme scales, and where a solve is stopped or cannot be proven."""

import json
import unittest
from fractions import Fraction

from answers import post
from factored_test import EXAMPLES, FLAT, is_factored, serve_factored
from random_test import answer_in
from server import serve

MAINTENANCE = (EXAMPLES / "maintenance.mdpd").read_text().replace("option gamma = 0.98", "")
# The noise decides only whether the choices are made in vector code.
ROAD = """
    param noises = 1
    state road in 0..100
    state noise in 1..noises
    terminal road == 100 worth 1
    action walk in 0..1
    noise' ~ uniform(1..noises)
    road' = road + walk
    reward = 0 * noise
"""


class Scales(unittest.TestCase):
    def test_tiny_values_keep_their_choices_under_a_horizon(self):
        with serve_factored() as server:
            for noises in 1, 9:
                asked = {"parameters": {"noises": noises}, "gamma": 0.5, "horizon": 100}
                answer = answer_in(post(server, "/solve", ROAD, **asked))
                self.assertTrue(is_factored(answer))
                self.assertEqual(answer["policy"][::noises], [1] * 100 + [None])
                for road, value in enumerate(answer["values"][::noises]):
                    self.assertAlmostEqual(value / 2.0 ** (road - 100), 1, 12)

    def test_tiny_totals_beside_rewards_that_cancel(self):
        """The rounding of the first size is far more than all that the second earns."""
        text = """
            state size in [1, 1e-30]
            state side in 0..1
            action cross in 0..1
            over ~ bernoulli(0.5)
            luck ~ uniform(1..3)
            side' = (side + cross) % 2
            done = over
            reward = size * (luck * cross + side - 3 * over)
        """
        with serve_factored() as server:
            for more in {}, FLAT:
                answer = answer_in(post(server, "/solve", text, gamma=1, **more))
                self.assertEqual(answer["policy"], [1] * 4)
                for value, truth in zip(answer["values"], (5, 7, 5e-30, 7e-30), strict=True):
                    self.assertAlmostEqual(value / truth, 1 / 3, 7)

    def test_a_total_is_proven_however_long_the_worst_policy_takes(self):
        """Served slowly, the queue takes some 4**60 steps to empty."""
        text = """
            state queue in 0..60
            terminal queue == 0 worth -7
            action fast in 0..1
            served ~ bernoulli(0.75 if fast else 0.2)
            queue' = queue - 1 if served else min(queue + 1, 60)
            cost = 1 + fast / 10
        """
        with serve_factored() as server:
            answer = answer_in(post(server, "/solve", text, gamma=1))
        self.assertTrue(is_factored(answer) and answer["status"] == "optimal")
        for queue, value in enumerate(answer["values"]):
            steps = sum(2 - 2 * Fraction(3) ** (i - 61) for i in range(1, queue + 1))
            self.assertLessEqual(abs(value - (1.1 * steps - 7)), answer["error_bound"])

    def test_value_iteration_starts_from_the_worth_of_terminal_states(self):
        with serve_factored() as server:
            asked = {"gamma": 0.5, "algorithm": "value_iteration", "max_iterations": 2}
            answer = answer_in(post(server, "/solve", ROAD, **asked))
        self.assertTrue(is_factored(answer))
        self.assertEqual(answer["values"][-4:], [0, 0.25, 0.5, 1])

    def test_costs_in_small_units_need_no_rows(self):
        dear = MAINTENANCE.replace("cost = (", "cost = 1e7 * (")
        with serve() as server:
            for asked in {"gamma": 0.98}, {"criterion": "average"}:
                found, truth = (
                    answer_in(post(server, "/solve", text, **asked)) for text in (dear, MAINTENANCE)
                )
                self.assertTrue(is_factored(found) and found["status"] == "optimal")
                self.assertTrue(found["policy"] == truth["policy"])
                large, small = (one.get("gain", one["values"])[0] for one in (found, truth))
                self.assertAlmostEqual(large / 1e7, small, delta=2e-6)

    def test_a_discount_near_one_gives_the_gain_over_its_distance_from_one(self):
        with serve() as server:
            found, average = (
                answer_in(post(server, "/solve", MAINTENANCE, parameters={"parts": 5}, **asked))
                for asked in ({"gamma": 1 - 2**-30}, {"criterion": "average"})
            )
        self.assertEqual(found["status"], "optimal")
        self.assertLess(found["error_bound"], 1e-9 * found["values"][0])
        self.assertAlmostEqual(found["values"][0] / 2**30, average["gain"][0], delta=1e-6)

    def test_states_beside_a_trap_settle_in_few_backups_at_any_discount(self):
        text = MAINTENANCE.replace("state wear", "state trapped in 0..1\nstate wear")
        text = text.replace("cost = (", "cost = (1e12 * trapped + ")
        with serve() as server:
            found, truth = (
                answer_in(post(server, "/solve", one, gamma=0.9999)) for one in (text, MAINTENANCE)
            )
        self.assertTrue(is_factored(found) and found["iterations"] < 50)
        self.assertTrue(found["policy"][: 8**4] == truth["policy"])
        self.assertAlmostEqual(found["values"][0] / truth["values"][0], 1, 7)


class Simulations(unittest.TestCase):
    def test_under_average_a_return_is_by_step(self):
        text = "state x in 0..3\naction a in 0..1\nn ~ uniform(0..3)\nx' = n\nreward = 2 + a"
        asked = {"criterion": "average", "episodes": 4, "steps": 50, "level": 4}
        with serve_factored() as server:
            self.assertTrue(
                is_factored(answer_in(post(server, "/solve", text, criterion="average")))
            )
            drawn = answer_in(post(server, "/simulate", text, **asked))
        self.assertEqual((drawn["min"], drawn["max"], drawn["share_below"]), (3, 3, 1))
        self.assertEqual(drawn["trajectories"][0]["return"], 3)


class Refusals(unittest.TestCase):
    def expect_refusal(self, server, text, cause, **asked):
        reply = post(server, "/solve", text, **asked)
        self.assertEqual(reply.status, 413)
        self.assertIn(cause, json.loads(reply.body)["detail"])

    def test_an_average_that_needs_rows_says_why(self):
        kinds = MAINTENANCE.replace("state wear", "state kind in 1..2\nstate wear")
        causes = {
            "no one gain": kinds.replace("cost = (", "cost = kind * ("),
            "an episode can end": MAINTENANCE + "done = all(replace)\n",
        }
        with serve("--memory", "64M") as server:
            for cause, text in causes.items():
                size = {"parts": 4, "broken": 6}
                self.expect_refusal(server, text, cause, parameters=size, criterion="average")

    def test_a_long_backup_heeds_the_time_limit(self):
        text = """
            state x[2] in 0..1999
            step[i] ~ uniform(0..1899) for i in 0..1
            x'[i] = (x[i] + step[i]) % 2000 for i in 0..1
            reward = x[0] - x[1]
        """
        with serve("--cores", "1") as server:
            self.expect_refusal(server, text, "no answer yet", gamma=0.9, time_limit=0.3, at=[])


class ManyActions(unittest.TestCase):
    """One state has more of them than can be listed."""

    PUMPS = """
        option gamma = 0.9
        state level in 0..40
        action on[24] in 0..1
        rain ~ poisson(6)
        level' = clip(level + rain - sum(on), 0, 40)
        cost = level ** 2 + sum(on)
    """

    def test_the_model_can_be_checked_stored_and_queued(self):
        with serve() as server:
            size = answer_in(post(server, "/validate", self.PUMPS, list_up_to=100))
            self.assertEqual((size["n_pairs"], size["estimated"]), (41 * 2**24, True))
            self.assertEqual(post(server, "/jobs", self.PUMPS).status, 202)
            stored = post(server, "/models", self.PUMPS).json()["id"]
            found = answer_in(server.send("POST", f"/solve?model={stored}"))
        self.assertEqual(found["policy"][-1], [1] * 24)

    def test_a_fault_is_named_and_not_taken_for_size(self):
        causes = {
            r"line 6.*level' is -1.*level = 0, .*on\[23\] = 1": ("0, 40)", "-1, 40)"),
            r"line 7.*division of 1 by zero.*on\[0\] = 1": ("level ** 2", "1 / (24 - sum(on))"),
            r"state .*25.* has no action": ("rain ~", "require sum(on) >= level\nrain ~"),
        }
        with serve() as server:
            for cause, change in causes.items():
                reply = post(server, "/solve", self.PUMPS.replace(*change))
                self.assertEqual(reply.status, 422, cause)
                self.assertRegex(reply.json()["detail"], cause)
