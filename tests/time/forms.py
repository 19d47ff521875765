"""The same rows, as formulas and as arrays."""

import itertools

WIDEST = 4  # outcomes of a pair


def by_pair(rows):
    """`[state][action]` is a list of rows."""
    return [
        [list(outcomes) for _, outcomes in itertools.groupby(own, lambda row: row["action"])]
        for _, own in itertools.groupby(rows, lambda row: row["state"])
    ]


def as_formulas(rows):
    pairs = by_pair(rows)

    def table(column):
        def padded(outcomes):
            return [float(row.get(column, 0)) for row in outcomes] + [0] * (WIDEST - len(outcomes))

        return [[padded(actions[0]), padded(actions[-1])] for actions in pairs]

    is_race = "rate" in rows[0]
    varies = any(len({row.get("duration") for row in each}) > 1 for own in pairs for each in own)
    lines = [
        f"param n_actions = {[len(actions) for actions in pairs]}",
        *(
            f"param {column}s = {table(column)}"
            for column in ["rate", "probability", "duration", "next", "reward", "done"]
        ),
        f"param flows = {table('reward_rate')}",
        f"state s in 0..{len(pairs) - 1}",
        "action a in 0..n_actions[s] - 1",
        "k ~ race(rates[s][a])" if is_race else "k ~ categorical(probabilitys[s][a])",
        "" if is_race else f"duration = durations[s][a][{'k' if varies else 0}]",
        "s' = nexts[s][a][k]",
        "done = dones[s][a][k] == 1",
        "reward = rewards[s][a][k]",
        "reward_rate = flows[s][a][0]",
    ]
    return {"formulas": lines}
