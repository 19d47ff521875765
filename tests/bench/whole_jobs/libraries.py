"""Models that another library already holds."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import Any

import gymnasium
import mdpd
import numpy as np
from quantecon.markov import DiscreteDP

from families.core import garnet

from .job import TOLERANCE, Array, Job, iterate


def gymnasium_tables(gamma: float = 0.99) -> Job:
    """All three of its environments that have a table."""
    names = "FrozenLake8x8", "CliffWalking", "Taxi"
    newest = (max(key for key in gymnasium.registry if key.startswith(f"{n}-v")) for n in names)
    environments = list(map(gymnasium.make, newest))

    def by_hand(environment: Any) -> Array:
        table = environment.unwrapped.P
        n = len(table)
        rows = [row for actions in table.values() for row in actions.values()]
        cells = np.fromiter(chain.from_iterable(chain.from_iterable(rows)), float)
        chance, target, paid, done = cells.reshape(-1, 4).T
        pair = np.arange(len(rows)).repeat(np.fromiter(map(len, rows), int))
        state, action = np.divmod(pair, len(rows) // n)
        pair, target, weight = action * n + state, target.astype(int), gamma * chance * (1 - done)
        reward, worth = np.bincount(pair, chance * paid), np.zeros((len(rows) // n, n))

        def backup(values: Array) -> Array:
            """The last value is that of the episode's end, which the bounds must count."""
            np.add(reward, np.bincount(pair, weight * values[target]), out=worth.reshape(-1))
            return np.append(worth.max(0), 0)

        def evaluate(_: Array) -> Array:
            policy = worth.argmax(0)
            taken = action == policy[state]
            flow = np.bincount(state[taken] * n + target[taken], weight[taken], n * n).reshape(n, n)
            return np.append(
                np.linalg.solve(np.eye(n) - flow, reward[policy * n + np.arange(n)]), 0
            )

        # Exact steps win where moves are random, and plain sweeps where they are not.
        is_random = len(chance) > len(rows)
        return iterate(backup, np.zeros(n + 1), gamma, evaluate if is_random else np.asarray)[:-1]

    def with_mdpd(environment: Any) -> Array:
        return mdpd.solve(environment, gamma=gamma, tolerance=TOLERANCE).values

    return Job(
        "Gymnasium's FrozenLake 8x8, CliffWalking and Taxi",
        lambda: np.concatenate(list(map(with_mdpd, environments))),
        {"policy or value iteration": lambda: np.concatenate(list(map(by_hand, environments)))},
    )


def quantecon_model() -> Job:
    model = garnet(size=10 / 12.8)
    ddp = DiscreteDP(model.reward, model.transitions, model.gamma, model.state, model.action)

    def theirs(sweeps: int) -> Array:
        """Its values are within half of epsilon."""
        return ddp.solve("mpi", np.zeros(ddp.num_states), 2 * TOLERANCE, k=sweeps).v

    return Job(
        f"A QuantEcon model of {ddp.Q.nnz / 1e6:.0f} million transitions, in memory",
        lambda: mdpd.solve(ddp, tolerance=TOLERANCE).values,
        {f"its modified policy iteration ({k} sweeps)": partial(theirs, k) for k in (2, 5, 10, 20)},
    )
