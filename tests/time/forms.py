"""The same rows, as formulas and as arrays."""

import itertools

WIDEST = 4  # outcomes of a pair


def pair_of(row):
    return row.get("stage"), row["state"], row["action"]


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


def as_pairs(rows):
    """Sparse, with a duration for each entry. All the rows of a pair have one reward."""
    pairs = [list(outcomes) for _, outcomes in itertools.groupby(rows, pair_of)]
    key = "rate" if "rate" in rows[0] else "probability"
    request = {
        "s_indices": [own[0]["state"] for own in pairs],
        "a_indices": [own[0]["action"] for own in pairs],
        "rewards": [own[0]["reward"] for own in pairs],
        "indptr": [0, *itertools.accumulate(map(len, pairs))],
        "indices": [row["next"] for row in rows],
        "rates" if key == "rate" else "data": [row[key] for row in rows],
    }
    if "duration" in rows[0]:
        request["durations"] = [row["duration"] for row in rows]
    if "reward_rate" in rows[0]:
        request["reward_rates"] = [own[0]["reward_rate"] for own in pairs]
    if "stage" in rows[0]:
        request["stage_indices"] = [own[0]["stage"] for own in pairs]
    return request


def cube(rows, column, n_states, layout="state-action-next"):
    """Every state has the actions 0 and 1, and no two of a pair's rows have one next state."""
    found = {(row["state"], row["action"], row["next"]): row[column] for row in rows}
    axes = layout.split("-")
    sizes = [2 if axis == "action" else n_states for axis in axes]

    def nest(at):
        if len(at) < 3:
            return [nest([*at, i]) for i in range(sizes[len(at)])]
        return found.get(tuple(at[axes.index(axis)] for axis in ["state", "action", "next"]), 0)

    return nest([])
