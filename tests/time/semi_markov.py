"""Small random models whose steps take time, and their values from the definitions alone."""

import itertools
import os
from decimal import Decimal, getcontext

getcontext().prec = 90
# The discount rate that stands for none: a value times it is the gain, to some 25 digits.
VANISHING = Decimal("1e-40")


def seeds(usual):
    return range(int(os.environ.get("MDPD_TEST_SEEDS", usual)))


def random_rows(rng, *, ends=False, instants=False):
    """Rates; or durations by pair or by outcome. Some are stiff, and some have several classes."""
    kind = rng.choice(["rate", "duration", "varied"])
    n, spread, flows = rng.randint(1, 4), rng.choice([0, 1, 4]), rng.random() < 0.6
    rows = []
    for state in range(n):
        for action in range(rng.randint(1, 2)):
            time = rng.uniform(0.5, 2) * 10 ** rng.uniform(-spread, spread)
            is_instant = instants and state < n - 1 and rng.random() < 0.3
            stays = kind == "rate" and not ends and rng.random() < 0.1
            weights = [rng.random() + 0.01 for _ in range(rng.randint(1, 3) + ends)]
            flow = {"reward_rate": rng.uniform(-3, 3)} if flows else {}
            for index, weight in enumerate(weights):
                row = {"state": state, "action": action, "next": rng.randrange(n), **flow}
                row["reward"] = rng.uniform(-5, 5)
                row["done"] = (ends and index == 0) or rng.random() < 0.03
                if kind == "rate":
                    row["rate"] = 0 if stays else weight / time
                else:
                    row["probability"] = weight / sum(weights)
                    row["duration"] = time * (rng.randint(1, 4) if kind == "varied" else 1)
                    if is_instant:
                        row.update(duration=0, next=rng.randrange(state + 1, n))
                rows.append(row)
    return rows


def solve_linear(matrix):
    """Of an augmented matrix whose diagonal dominates."""
    for i, pivot in enumerate(matrix):
        pivot[:] = [x / pivot[i] for x in pivot]
        for other in matrix:
            if other is not pivot:
                other[:] = [x - other[i] * y for x, y in zip(other, pivot, strict=True)]
    return [row[-1] for row in matrix]


class Process:
    """`steps[state][action]` is the discounted chance of each next state, and then the reward."""

    def __init__(self, rows, rate, once=None, by_time=None):
        once = once or (lambda row: row.get("reward", 0))
        by_time = by_time or (lambda row: row.get("reward_rate", 0))
        self.n = 1 + max(row["state"] for row in rows)
        self.steps = [{} for _ in range(self.n)]
        self.pace = {}  # what turns an action's probability into its weight in the next step
        for (state, action), group in itertools.groupby(rows, lambda r: (r["state"], r["action"])):
            self.steps[state][action] = self.step(list(group), rate, once, by_time)

    def step(self, rows, rate, once, by_time):
        found = [Decimal(0)] * (self.n + 1)
        key = "rate" if "rate" in rows[0] else "probability"
        total = sum(Decimal(row[key]) for row in rows)
        flow = Decimal(by_time(rows[0]))
        if total == 0:  # a jump that changes nothing, after which the action is chosen again
            found[rows[0]["state"]], total = 1 / (1 + rate), Decimal(1)
        self.pace[rows[0]["state"], rows[0]["action"]] = total + rate if key == "rate" else 1
        for row in rows:
            if key == "rate":
                weight = Decimal(row["rate"]) / (total + rate)
                found[-1] += weight * Decimal(once(row))
            else:
                chance = Decimal(row["probability"]) / total
                discount = (-rate * Decimal(row["duration"])).exp()
                weight = chance * discount
                found[-1] += chance * (Decimal(once(row)) + flow * (1 - discount) / rate)
            found[row["next"]] += 0 if row.get("done") else weight
        found[-1] += flow / (total + rate) if key == "rate" else 0
        return found

    def values(self, policy):
        """A state's entry is an action, or a probability for each."""
        matrix = []
        for state, choice in enumerate(policy):
            weights = dict(enumerate(choice)) if isinstance(choice, list) else {choice: 1}
            weights = {a: Decimal(w) * self.pace[state, a] for a, w in weights.items() if w}
            total = sum(weights.values())
            mean = [
                sum(w * self.steps[state][a][i] for a, w in weights.items()) / total
                for i in range(self.n + 1)
            ]
            matrix.append([(i == state) - x for i, x in enumerate(mean[:-1])] + mean[-1:])
        return solve_linear(matrix)

    def optimum(self, best=max):
        every = [self.values(policy) for policy in itertools.product(*self.steps)]
        return [best(column) for column in zip(*every, strict=True)]

    def q_value(self, state, action, values):
        *weights, reward = self.steps[state][action]
        return reward + sum(w * v for w, v in zip(weights, values, strict=True))


def random_criterion(rng):
    """The request's options, the exact discount rate, and what the rows may be like."""
    kind = rng.choice(["gamma", "discount_rate", "average", "total"])
    if kind == "average":
        return {"criterion": "average"}, VANISHING, {}
    if kind == "total":
        return {"gamma": 1}, VANISHING, {"ends": True, "instants": True}
    shape = {"instants": rng.random() < 0.3}
    if kind == "gamma":
        gamma = rng.choice([0.01, 0.5, 0.9, 0.9999])
        return {"gamma": gamma}, -Decimal(gamma).ln(), shape
    rate = rng.choice([1e-6, 0.03, 5])
    return {"discount_rate": rate}, Decimal(rate), shape


def random_policy(rng, process):
    weights = [[rng.choice([1, rng.random()]) for _ in actions] for actions in process.steps]
    width = max(map(len, weights))
    return [[w / sum(row) for w in row] + [0] * (width - len(row)) for row in weights]
