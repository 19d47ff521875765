"""Models with structure on the ordinary server, which must find that structure by itself."""

import json
import unittest
from operator import sub
from pathlib import Path

from answers import post
from factored_test import EXAMPLES, FLAT, check_agreement, is_factored
from random_test import answer_in
from server import serve

MODELS = Path(__file__).with_name("models")
# Each is still small enough to be written out.
SIZES = {
    "bandits": {"arms": 4},
    "echelons": {"room": 20, "lorry": 5},
    "fleet": {"vehicles": 2, "oldest": 6},
    "platelets": {"life": 3, "most": 8},
    "replenishment": {"products": 2, "room": 12},
    "reservoirs": {"room": 8, "turbine": 3},
    "ring": {"machines": 8},
    "routing": {"queues": 3, "room": 9},
    "substitution": {"most": 4},
}


def text_of(name):
    return ((MODELS if name in SIZES else EXAMPLES) / f"{name}.mdpd").read_text()


def solve(server, name, parameters, **options):
    return answer_in(post(server, "/solve", text_of(name), parameters=parameters, **options))


class Structures(unittest.TestCase):
    def test_each_is_factored_and_agrees_with_its_rows(self):
        with serve() as server:
            for name, size in SIZES.items():
                with self.subTest(name):
                    answer = solve(server, name, size)
                    self.assertTrue(is_factored(answer), answer["methods"])
                    check_agreement(answer, solve(server, name, size, **FLAT))

    def test_large_models_have_the_values_of_numpy(self):
        known = [
            ("maintenance", {"parts": 6}, 456.54373935848537, 527.5437393584854),
            (
                "perishable",
                {"life": 4, "lead": 2, "oldest_first": True},
                1501.9648205210763,
                1713.6890603841546,
            ),
        ]
        with serve() as server:
            for name, size, first, last in known:
                values = solve(server, name, size, tolerance=1e-6)["values"]
                self.assertAlmostEqual(values[0], first, delta=2e-6)
                self.assertAlmostEqual(values[-1], last, delta=2e-6)

    def test_a_week_takes_far_fewer_backups_than_value_iteration(self):
        with serve() as server:
            searched, plain = (
                solve(server, "platelets", SIZES["platelets"], algorithm=algorithm)
                for algorithm in ("auto", "value_iteration")
            )
        check_agreement(searched, plain)
        self.assertLess(100 * searched["iterations"], plain["iterations"])

    def test_the_answer_is_the_same_on_any_number_of_cores(self):
        answers = []
        for cores in "1", "5":
            with serve("--cores", cores) as server:
                for name, size in ("maintenance", {"parts": 5}), ("routing", {"room": 9}):
                    answers.append(solve(server, name, size) | {"timing": None})
        self.assertTrue(answers[:2] == answers[2:])

    def test_a_small_model_takes_the_first_of_equal_actions(self):
        """Both ways round the circle are equally far from the states opposite the prize."""
        text = """
            state x in 0..39
            action step in [-1, 1]
            slip ~ normal(0, 1, -20..20)
            x' = (x + step + slip) % 40
            luck ~ poisson(3)
            reward = luck * (x == 0)
        """
        with serve() as server:
            found, truth = (
                answer_in(post(server, "/solve", text, gamma=0.9, **more)) for more in ({}, FLAT)
            )
        self.assertEqual(found["policy"], truth["policy"])
        self.assertEqual([found["policy"][x] for x in (0, 20)], [-1, -1])

    def test_states_of_tiny_value_get_their_best_action(self):
        """A prize at the end of a long road, beside noise that makes the rows too many."""
        text = """
            state road in 0..120
            state noise[parts] in 0..3
            action walk in 0..1
            hit[i] ~ uniform(0..3) for i in 0..parts - 1
            noise'[i] = (noise[i] + hit[i]) % 4 for i in 0..parts - 1
            road' = road if road == 0 else min(road + walk, 120)
            reward = road == 120
        """
        with serve() as server:
            for parts in 3, 6:
                at = [[road] + [1] * parts for road in range(121)]
                model = f"param parts = {parts}\n{text}"
                answer = answer_in(post(server, "/solve", model, gamma=0.5, at=at))
                self.assertEqual(answer["status"], "optimal")
                self.assertTrue(parts == 3 or is_factored(answer))
                self.assertEqual(answer["policy"][1:120], [1] * 119)
                self.assertEqual(answer["values"][0], 0)
                for road in range(1, 121):
                    self.assertAlmostEqual(answer["values"][road] / 2.0 ** (road - 119), 1, 7)

    def test_a_huge_trap_leaves_the_other_states_their_best_action(self):
        text = text_of("maintenance").replace("state wear", "state trapped in 0..1\nstate wear")
        text = text.replace("cost = (", "cost = (1e15 * trapped + ")
        with serve() as server:
            found = answer_in(post(server, "/solve", text, parameters={"parts": 6, "broken": 5}))
            truth = solve(server, "maintenance", {"parts": 6, "broken": 5})
        self.assertTrue(is_factored(found))
        self.assertTrue(found["policy"][: 6**6] == truth["policy"])
        self.assertLess(max(map(abs, map(sub, found["values"], truth["values"]))), 1e-4)

    def test_the_order_of_a_whole_sum_does_not_matter(self):
        sums = [
            "d - x - a + 2",
            "2 - x + d - a",
            "-a - x + 2 + d",
            "d + 2 - (x + a)",
            "d + (2 - x) - a",
        ]
        text = (
            "state x in 0..9\naction a in 0..3\nd ~ poisson(4)\nx' = ({0}) % 10\nreward = abs({0})"
        )
        with serve() as server:
            answers = [answer_in(post(server, "/solve", text.format(s), gamma=0.9)) for s in sums]
        for answer in answers[1:]:
            check_agreement(answer, answers[0])

    def test_what_fits_neither_way_is_refused_with_the_cause(self):
        text = (
            "state x in 0..999999\naction y in 0..999999\nd ~ poisson(3)\n"
            "x' = (x * y + d) % 1000000\nreward = sqrt(x + y)"
        )
        with serve() as server:
            reply = post(server, "/solve", text, gamma=0.9)
            self.assertEqual(reply.status, 413)
            self.assertRegex(json.loads(reply.body)["detail"], r"pairs.*since y alone has")
            reply = post(server, "/solve", text_of("maintenance"), parameters={"parts": 7}, **FLAT)
            self.assertEqual(reply.status, 413)
            self.assertIn("may need no transitions", json.loads(reply.body)["detail"])

    def test_a_total_that_some_policy_never_ends_is_refused_where_rows_do_not_fit(self):
        text = text_of("maintenance") + "done = all(replace)\n"
        with serve() as server:
            reply = post(server, "/solve", text, parameters={"parts": 6}, gamma=1)
        self.assertEqual(reply.status, 413)
        self.assertIn("some policy never ends", json.loads(reply.body)["detail"])

    def test_a_stopped_solve_is_within_its_bound(self):
        with serve() as server:
            whole = solve(server, "maintenance", {"parts": 5})
            for limit in {"max_iterations": 2}, {"time_limit": 1e-9}:
                part = solve(server, "maintenance", {"parts": 5}, **limit)
                self.assertIn(part["status"], ("iteration_limit", "time_limit"))
                gap = max(abs(a - b) for a, b in zip(part["values"], whole["values"], strict=True))
                self.assertLessEqual(gap, part["error_bound"] + whole["error_bound"])
