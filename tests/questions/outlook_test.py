"""A policy's measures and distributions, against exact arithmetic and closed forms."""

import os
from decimal import Decimal
from fractions import Fraction
from random import Random

from exact_chains import (
    MEASURES,
    NEARLY_ONE,
    Chain,
    long_run_shares,
    random_rows,
    undiscounted_visits,
)
from semi_markov import VANISHING, Process, random_criterion, random_policy
from semi_markov import random_rows as random_timed_rows
from served import Served

SEEDS = range(int(os.environ.get("SEEDS", "40")))
SLACK = Fraction(1, 10**40)


def distance(found, exact):
    pairs = zip(found, exact, strict=True)
    return [0 if float(x) == y else abs(Fraction(x) - y) for x, y in pairs]


def mean(start, values):
    return sum(p * v for p, v in zip(start, values, strict=True))


class Trial:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.n = random.randint(2, 7)
        self.rows = random_rows(random, self.n, ends=seed % 3 == 0)
        self.terminal = [self.n - 1] if seed % 4 == 0 else []
        self.start = [Fraction(0)] * self.n
        for _ in range(2):
            self.start[random.randrange(self.n)] += Fraction(1, 2)
        self.weights = {"qaly": 3, "cost": -0.1}
        self.request = {
            "transitions": self.rows,
            "terminal": self.terminal,
            "weights": self.weights,
            "measures": MEASURES,
            "start": {str(i): float(p) for i, p in enumerate(self.start)},
        }

    def random_choice(self):
        choice = [{} for _ in range(self.n)]
        for state in range(self.n):
            actions = [row["action"] for row in self.rows if row["state"] == state]
            for share in (0.25, 0.75):
                action = self.random.choice(actions)
                choice[state][action] = choice[state].get(action, 0) + share
        return choice

    def chain(self, choice):
        return Chain(self.rows, self.n, self.terminal, choice)


class RandomModels(Served):
    def ask(self, trial, **options):
        """Yields the answers for the optimal policy and a random one, each with its chains."""
        answer = self.post("/solve", **trial.request, **options)
        stages = answer.get("policy_by_stage", [answer["policy"]])
        yield answer, [trial.chain([{action: 1} for action in rule]) for rule in stages]
        choice = trial.random_choice()
        answer = self.post("/evaluate", **trial.request, **options, policy=choice, regret=False)
        yield answer, [trial.chain(choice)] * len(stages)

    def check_shares(self, found, exact, bound):
        self.assertLessEqual(sum(distance(found, exact)), bound + SLACK)
        self.assertLessEqual(bound, 1e-6 * max(1, sum(x for x in exact if x < float("inf"))))

    def check_measures(self, trial, answer, exact, key="values"):
        for name in MEASURES:
            found = [*answer["measures"][name], answer["start_measures"][name]]
            errors = distance(found, [*exact[name], mean(trial.start, exact[name])])
            self.assertLessEqual(max(errors), answer["measure_bounds"][name] + SLACK)
            self.assertLessEqual(answer["measure_bounds"][name], 2e-6)
        weighted = [
            sum(Fraction(weight) * exact[name][i] for name, weight in trial.weights.items())
            for i in range(trial.n)
        ]
        self.assertLessEqual(max(distance(answer[key], weighted)), answer["error_bound"] + SLACK)

    def test_discounted(self):
        for seed in SEEDS:
            trial, gamma = Trial(seed), Fraction((0.5, 0.9, 0.9999)[seed // 3 % 3])
            include = ["measures", "occupancy", "stationary"]
            for answer, [chain] in self.ask(trial, gamma=float(gamma), include=include):
                with self.subTest(seed=seed):
                    exact = {name: chain.values(name, gamma) for name in MEASURES}
                    self.check_measures(trial, answer, exact)
                    visits = chain.visits(trial.start, gamma)
                    self.check_shares(answer["occupancy"], visits, answer["occupancy_bound"])
                    shares = long_run_shares(chain, trial.start)
                    self.check_shares(answer["stationary"], shares, answer["stationary_bound"])

    def test_average(self):
        for seed in SEEDS:
            trial = Trial(seed)
            include = ["measures", "occupancy"]
            for answer, [chain] in self.ask(trial, criterion="average", include=include):
                with self.subTest(seed=seed):
                    gains = {
                        name: [v * (1 - NEARLY_ONE) for v in chain.values(name, NEARLY_ONE)]
                        for name in MEASURES
                    }
                    self.check_measures(trial, answer, gains, "gain")
                    visits = undiscounted_visits(chain, trial.start)
                    self.check_shares(answer["occupancy"], visits, answer["occupancy_bound"])

    def check_cohort(self, trial, answer, chains, gamma):
        running, resting, visits = trial.start, [0] * trial.n, [0] * trial.n
        for stage, found in enumerate(answer["distribution_by_stage"]):
            everyone = [x + y for x, y in zip(running, resting, strict=True)]
            self.check_shares(found, everyone, answer["distribution_bound"])
            if stage < len(chains):
                visits = [v + gamma**stage * x for v, x in zip(visits, running, strict=True)]
                resting = [x if i in trial.terminal else 0 for i, x in enumerate(everyone)]
                running = chains[stage].step(running)
        self.assertEqual(stage, len(chains))
        self.check_shares(answer["occupancy"], visits, answer["occupancy_bound"])

    def test_finite_horizon(self):
        for seed in SEEDS:
            trial, gamma = Trial(seed), Fraction((1, 0.75)[seed % 2])
            include = ["measures", "occupancy", "distribution_by_stage"]
            for answer, chains in self.ask(trial, horizon=4, gamma=float(gamma), include=include):
                with self.subTest(seed=seed):
                    exact = {name: [0] * trial.n for name in MEASURES}
                    for chain in reversed(chains):
                        for name, after in exact.items():
                            exact[name] = [
                                chain.paid[name][i] + gamma * mean(chain.moves[i], after)
                                for i in chain.states
                            ]
                    self.check_measures(trial, answer, exact)
                    self.check_cohort(trial, answer, chains, gamma)

    def test_logit_choice_adds_no_entropy(self):
        for seed in SEEDS:
            trial, gamma = Trial(seed), Fraction(0.75)
            options = {"gamma": 0.75, "temperature": 2, "include": ["measures", "occupancy"]}
            answer = self.post("/solve", **trial.request, **options)
            actions = answer.get("actions", range(3))
            choice = [
                {
                    a: Fraction(p) / sum(map(Fraction, row))
                    for a, p in zip(actions, row, strict=False)
                    if p
                }
                for row in answer["policy_probabilities"]
            ]
            chain = trial.chain(choice)
            with self.subTest(seed=seed):
                for name in MEASURES:
                    errors = distance(answer["measures"][name], chain.values(name, gamma))
                    self.assertLessEqual(max(errors), answer["measure_bounds"][name])
                visits = chain.visits(trial.start, gamma)
                self.check_shares(answer["occupancy"], visits, answer["occupancy_bound"])


class ModelsInTime(Served):
    """The time or the steps in a state are the value of a reward of 1 there."""

    @staticmethod
    def count(rows, rate, policy, state, by_time):
        def nothing(_):
            return 0

        def there(row):
            return int(row["state"] == state)

        amounts = (nothing, there) if by_time else (there, nothing)
        return Process(rows, rate, *amounts).values(policy)[0]

    def check(self, answer, key, exact):
        found, bound = answer[key], Decimal(answer[key + "_bound"])
        self.assertEqual([x == "Infinity" for x in found], [x > 1e30 for x in exact])
        error = sum(abs(Decimal(x) - y) for x, y in zip(found, exact, strict=True) if y < 1e30)
        self.assertLessEqual(error, bound + Decimal("1e-20"))

    def test_occupancy_shares_and_measures(self):
        for seed in range(2 * len(SEEDS)):
            random = Random(seed)
            options, rate, shape = random_criterion(random)
            rows = random_timed_rows(random, **shape)
            for row in rows:
                row.update(wear=random.random(), idle_rate=row["state"] + row["action"])
            policy = random_policy(random, Process(rows, rate))
            has_instants = any(row.get("duration") == 0 for row in rows)
            options |= {"start": 0, "policy": policy, "measures": ["wear", "idle_rate"]}
            options["include"] = ["occupancy"] + ["stationary"] * (not has_instants)
            with self.subTest(seed=seed):
                answer = self.post("/evaluate", transitions=rows, **options, regret=False)
                self.assertEqual(answer["status"], "optimal")
                states, has_rates = range(len(policy)), "rate" in rows[0]
                visits = [self.count(rows, rate, policy, s, has_rates) for s in states]
                self.check(answer, "occupancy", visits)
                if not has_instants:
                    time = [self.count(rows, VANISHING, policy, s, True) for s in states]
                    self.check(answer, "stationary", [VANISHING * x for x in time])
                for name, amounts in {
                    "wear": (lambda row: row["wear"], lambda _: 0),
                    "idle_rate": (lambda _: 0, lambda row: row["idle_rate"]),
                }.items():
                    exact = Process(rows, rate, *amounts).values(policy)[0]
                    exact *= VANISHING if "criterion" in options else 1
                    error = abs(Decimal(answer["start_measures"][name]) - exact)
                    self.assertLessEqual(error, answer["measure_bounds"][name] + 1e-20)


class LargeChains(Served):
    """Too wide to be factored at once, too slow to be iterated, or beyond the range of doubles."""

    def check(self, lines, exact, key="stationary", **options):
        answer = self.post("/solve", formulas=[*lines, "reward = 0"], include=key, **options)
        self.assertEqual(answer["status"], "optimal")
        error = sum(abs(x - y) for x, y in zip(answer[key], exact, strict=True))
        self.assertLessEqual(error, answer[key + "_bound"] + 1e-13)

    @staticmethod
    def queue(name, size, up):
        return [
            f"{name}_up ~ bernoulli({up})",
            f"{name}' = clip({name} + 2 * {name}_up - 1, 0, {size - 1})",
        ]

    @staticmethod
    def geometric(size, up):
        ratio = up / (1 - up)
        weights = [ratio ** (i - (size - 1) * (ratio > 1)) for i in range(size)]
        total = sum(weights)
        return [weight / total for weight in weights]

    def test_a_long_queue(self):
        for up in (0.25, 0.49, 0.5, 0.75):
            lines = ["state x in 0..2999", *self.queue("x", 3000, up)]
            self.check(lines, self.geometric(3000, up), gamma=0.5)

    def test_independent_queues(self):
        for sizes, up in (((60, 60), 0.5), ((12, 12, 12), 0.375), ((4,) * 5, 0.75)):
            lines, exact = [f"state x{i} in 0..{n - 1}" for i, n in enumerate(sizes)], [1.0]
            for i, size in enumerate(sizes):
                lines += self.queue(f"x{i}", size, up)
                exact = [p * q for p in exact for q in self.geometric(size, up)]
            self.check(lines, exact, gamma=0.5)

    def test_a_chain_that_jumps_everywhere(self):
        lines = ["state x in 0..4998", "k ~ uniform(0..2)", "x' = (77 * x + k * k) % 4999"]
        self.check(lines, [1 / 4999] * 4999, gamma=0.5)

    def test_visits_of_a_walk_until_it_ends(self):
        lines = ["state x in 0..200", "terminal x == 0 or x == 200", *self.queue("x", 201, 0.5)]
        exact = [0.5, *(min(x, 200 - x) for x in range(1, 200)), 0.5]
        self.check(lines, exact, "occupancy", gamma=1, start=100)
        self.check(lines, [0.75] + [0] * 199 + [0.25], gamma=1, start=50)
