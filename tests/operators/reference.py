"""The operators as their definitions give them. Nature's optimum comes from the dual of its linear
program, so nothing here sorts outcomes as the solver does."""

import math
import os
import random
from collections import defaultdict

STATES, ACTIONS = 4, 2


def seeded(usual):
    return [random.Random(seed) for seed in range(int(os.environ.get("MDPD_TEST_SEEDS", usual)))]


def random_rows(rng):
    """Each has a `count`, its share as `probability`, and bounds around that."""
    rows = []
    for state in range(STATES):
        for action in range(ACTIONS):
            ends = sorted(rng.sample(range(STATES), rng.randint(1, STATES)))
            counts = [rng.randint(1, 200) for _ in ends]
            for end, count in zip(ends, counts, strict=True):
                share = count / sum(counts)
                row = {"state": state, "action": action, "next": end, "reward": rng.randint(-9, 9)}
                lower, upper = share * rng.choice([0, 0.5, 1]), share + rng.choice([0, 0.05, 1])
                row |= {"count": count, "probability": share}
                rows.append(row | {"lower": lower, "upper": min(upper, 1)})
    return rows


def only(rows, *columns):
    kept = "state", "action", "next", "reward", *columns
    return [{key: row[key] for key in kept} for row in rows]


def by_pair(rows):
    pairs = defaultdict(list)
    for row in rows:
        pairs[row["state"], row["action"]].append(row)
    return pairs


def radius_of(outcomes, pairs, options):
    """None stands for the intervals."""
    if "confidence" not in options:
        return options.get("l1_radius", None if "lower" in outcomes[0] else 0)
    if len(outcomes) == 1:
        return 0
    risk = (1 - options["confidence"]) / sum(len(row) > 1 for row in pairs.values())
    draws = sum(row["count"] for row in outcomes)
    return math.sqrt(2 * math.log((2 ** len(outcomes) - 2) / risk) / draws)


def greatest_mean(outcomes, merits, radius):
    """The dual is piecewise linear in the price of the row's sum, with corners at the merits."""
    rows = list(zip(outcomes, merits, strict=True))
    if radius is None:
        return min(
            price + sum((m - price) * row["upper" if m > price else "lower"] for row, m in rows)
            for price in merits
        )
    weights = [row.get("probability", row.get("count")) for row in outcomes]
    return min(
        radius / 2 * (max(merits) - price)
        + sum(w * max(m, price) for w, m in zip(weights, merits, strict=True)) / sum(weights)
        for price in merits
    )


def q_values(rows, options, values):
    pairs, found = by_pair(rows), defaultdict(list)
    sign = 1 if options.get("nature") == "best" else -1
    for (state, _), outcomes in sorted(pairs.items()):
        merits = [sign * (o["reward"] + options["gamma"] * values[o["next"]]) for o in outcomes]
        radius = radius_of(outcomes, pairs, options)
        found[state].append(sign * greatest_mean(outcomes, merits, radius))
    return list(found.values())


def soft_maximum(q, temperature):
    if not temperature:
        return max(q)
    return max(q) + temperature * math.log(sum(math.exp((x - max(q)) / temperature) for x in q))


def back_up(rows, options, values):
    table, temperature = q_values(rows, options, values), options.get("temperature", 0)
    if "policy" not in options:
        return [soft_maximum(q, temperature) for q in table]
    return [
        sum(p * (x - temperature * math.log(p)) for p, x in zip(rule, q, strict=True) if p)
        for rule, q in zip(options["policy"], table, strict=True)
    ]


def solve(rows, options):
    """For a horizon, or a gamma of at most 0.5."""
    values = [0] * STATES
    for _ in range(options.get("horizon", 45)):
        values = back_up(rows, options, values)
    return values
