"""Models shaped like protocols: too large for the oracle, with many components of short rows. They
are solved by sweeps, and are checked against closed forms and against policy iteration."""

import os
import random

from served import Served

SEEDS = int(os.environ.get("MDPD_TEST_SEEDS", "12"))

# Each game is a walk from the middle to either edge, and a move takes two steps.
GAMES = """mdp
const int games; const int width; const double up;
module walk
  won : [0..games]; x : [0..width] init floor(width / 2); tossed : bool;
  [wait] !tossed & x > 0 & x < width -> (tossed'=true);
  [fair] tossed -> 0.5 : (x'=x+1) & (tossed'=false) + 0.5 : (x'=x-1) & (tossed'=false);
  [bent] tossed -> up : (x'=x+1) & (tossed'=false) + 1-up : (x'=x-1) & (tossed'=false);
  [next] x = width & won < games -> (won'=won+1) & (x'=floor(width / 2));
endmodule"""


def random_protocol(seed):
    """Rings of 20 to 600 states that lead on to later ones; the last two states are terminal."""
    rng, n, rows, first = random.Random(seed), 2500, [], 0
    pay = [0, 0, -1, 1][seed % 4]
    while first < n:
        size = min(rng.choice([20, 60, 600]), n - first)
        for at in range(size):
            for action in range(rng.randint(1, 3)):
                # Where steps gain, each loop must also be left.
                moves = (
                    [1] if action == 0 else rng.choices(range(-3, 4), k=rng.choice([1, 2, 2, 5]))
                )
                places = [first + (at + move) % size for move in moves]
                if at == 0 or pay > 0 or rng.random() < 0.05:
                    places.append(rng.choice([n, n + 1, rng.randint(first + size, n)]))
                weights = [rng.choice([1, 1, 3]) for _ in places]
                reward = pay * rng.choice([0, 1, 2.5] if seed % 8 < 4 else [1])
                rows += [
                    [first + at, action, to, weight / sum(weights), reward]
                    for to, weight in zip(places, weights, strict=True)
                ]
        first += size
    if pay:
        return {"transitions": rows, "terminal": [n, n + 1], "gamma": 1}
    objective = ["maximize", "minimize"][seed % 2]
    asked = {"criterion": "reach", "goal": [n], "objective": objective}
    return {"transitions": rows, "terminal": [n, n + 1], **asked}


class Protocols(Served):
    def play(self, asked, **parameters):
        answer = self.post("/solve", prism=GAMES, property=asked, parameters=parameters, at=[])
        self.assertEqual(answer["status"], "optimal")
        self.assertLessEqual({*answer["methods"]}, {"components", "best_exits", "gauss_seidel"})
        return answer

    def test_a_tiny_chance_through_many_walks_is_right_relative_to_its_size(self):
        for way, each in ("max", 0.5), ("min", 1 / (1 + 1.5**10)):
            answer = self.play(f"P{way}=? [F won=games]", games=60, width=20, up=0.4)
            self.assertAlmostEqual(answer["start_value"] / each**60, 1, 7)

    def test_the_steps_of_fair_walks(self):
        for way in "min", "max":
            answer = self.play(f"T{way}=? [F won=games | x=0]", games=60, width=20, up=0.5)
            truth = (2 * 10**2 + 0.5) * (2 - 0.5**59)
            self.assertLessEqual(abs(answer["start_value"] - truth), answer["error_bound"])

    def test_one_large_walk_that_cannot_be_lost_is_settled_by_its_graph(self):
        n = 3000
        rows = [[s, a, max(s + 2 * a - 1, 0), 1, 0] for s in range(n) for a in (0, 1)]
        answer = self.post("/solve", transitions=rows, criterion="reach", goal=[n], terminal=[n])
        self.assertEqual(answer["values"], [1] * (n + 1))
        self.assertEqual(answer["policy"][:n], [1] * n)

    def test_random_protocols_agree_with_policy_iteration(self):
        for seed in range(SEEDS):
            request = random_protocol(seed)
            ours = self.post("/solve", **request)
            self.assertEqual(ours["status"], "optimal", seed)
            for other in (
                self.post("/solve", **request, algorithm="policy_iteration"),
                self.post("/evaluate", **request, policy=ours["policy"]),
            ):
                apart = max(
                    abs(a - b) for a, b in zip(ours["values"], other["values"], strict=True)
                )
                self.assertLessEqual(apart, ours["error_bound"] + other["error_bound"], seed)
