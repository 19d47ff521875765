"""Inventory, maintenance, seats and a queue. The scripts use each model's structure, and never
write out its transitions."""

from __future__ import annotations

import mdpd
import numpy as np
import scipy.sparse as sp
from scipy import stats
from scipy.linalg.lapack import dgtsv

from .job import EXAMPLES, TOLERANCE, Array, Job, iterate


def example(name: str, **parameters: int) -> Array:
    return mdpd.solve(EXAMPLES / f"{name}.mdpd", parameters=parameters, tolerance=TOLERANCE).values


def perishable(life: int = 4, lead: int = 2, most: int = 10) -> Job:
    def by_hand() -> Array:
        n, demand = most + 1, np.arange(101)
        chance = np.diff(stats.gamma.cdf(demand[1:] - 0.5, 4), prepend=0, append=1)
        stock = np.indices((n,) * life, np.int16).reshape(life, -1)
        up_to, total, cost, step = stock.cumsum(0), stock.sum(0), 0, 0
        for d in range(life * most + 1):
            rest = slice(d, d + 1 if d < life * most else None)
            mass, left = chance[rest].sum(), np.clip(up_to - d, 0, stock)
            short = chance[rest] @ demand[rest] - mass * np.minimum(total, d)
            cost = cost + 5 * short + mass * (6 * left[-1] + left.sum(0))
            kept = np.ravel_multi_index(tuple(left[:-1]), (n,) * (life - 1))
            entries = np.full(kept.size, mass), kept, np.arange(kept.size + 1)
            step = step + sp.csr_array(entries, (n**life, n ** (life - 1)))
        ordering = 3.0 * np.arange(n)[:, None]

        def backup(values: Array) -> Array:
            q = step @ np.ascontiguousarray(0.99 * values.reshape(n**lead, -1).T)
            return ((q.reshape(n**life, n, -1) + ordering).min(1).T + cost).ravel()

        return iterate(backup, np.zeros(n ** (lead - 1 + life)), 0.99)

    return Job(
        f"Perishable inventory, {(most + 1) ** (life + lead - 1):,} states",
        lambda: example("perishable", life=life, lead=lead, most=most),
        {"factored value iteration": by_hand},
    )


def maintenance(parts: int = 7, broken: int = 7) -> Job:
    def by_hand() -> Array:
        level = np.arange(broken + 1)
        means = 0.4 + 0.1 * np.arange(parts)[:, None]
        wear = stats.poisson.pmf(level - level[:, None], means[:, None])
        wear[..., -1] = stats.poisson.sf(broken - level - 1, means)
        down = 100.0 * (np.indices((broken + 1,) * parts, np.int8) == broken).any(0)

        def backup(values: Array) -> Array:
            for table in wear:
                values = np.tensordot(values, table, (0, 1))
            visited = untouched = down + 0.98 * values
            for i in range(parts):
                visited = np.minimum(visited, 6 + i + visited.take([0], i))
            return np.minimum(untouched, 20 + visited)

        return iterate(backup, np.zeros(down.shape), 0.98).ravel()

    return Job(
        f"Maintenance of {parts} parts, {(broken + 1) ** parts:,} states",
        lambda: example("maintenance", parts=parts, broken=broken),
        {"factored value iteration": by_hand},
    )


def airline(periods: int = 3000, capacity: int = 300) -> Job:
    def by_hand() -> Array:
        values, fares = 10.0 * np.arange(capacity + 1), np.array([[100], [180], [400]])
        late = np.arange(periods) / periods
        by_period = np.stack([0.2 * (1 - late), np.full(periods, 0.08), 0.12 * late], 1)
        for chances in by_period[::-1]:
            values[1:] += chances @ np.maximum(fares - (values[1:] - values[:-1]), 0)
        return values

    return Job(
        f"Airline, {capacity} seats over {periods:,} periods",
        lambda: example("airline", periods=periods, capacity=capacity),
        {"backward induction on bid prices": by_hand},
    )


QUEUE = """
param room
param servers
param arrivals
param fees
state queue in 0..room
action classes in 0..(3 if queue < room else 0)  # admitted, from the dearest
event ~ race([arrivals[0], arrivals[1], arrivals[2], min(queue, servers)])
queue' = queue + (event < classes) - (event == 3)
reward = fees[event] if event < classes else 0
reward_rate = -0.05 * queue
"""


def admission(room: int = 500, servers: int = 50) -> Job:
    arrivals, fees = np.array([15.0, 20, 25]), np.array([10.0, 6, 3])

    def with_mdpd() -> Array:
        given = {"room": room, "servers": servers, "arrivals": arrivals, "fees": fees}
        answer = mdpd.solve(QUEUE, parameters=given, criterion="average", tolerance=TOLERANCE)
        return np.append(answer.gain[0], answer.policy)

    def by_hand() -> Array:
        """The gain drops out between neighbouring states, which leaves a tridiagonal system."""
        queue = np.arange(room + 1)
        service, admitted = np.minimum(queue, servers), np.zeros((room + 1, 3), bool)
        while True:
            rate, reward = admitted @ arrivals, admitted @ (arrivals * fees) - 0.05 * queue
            diagonal = rate[:-1] + service[1:]
            gaps = dgtsv(-service[1:-1], diagonal, -rate[1:-1], reward[1:] - reward[:-1])[3]
            better = fees + gaps[:, None] > 0
            if (better == admitted[:-1]).all():
                return np.append(reward[0] + rate[0] * gaps[0], admitted.sum(1))
            admitted[:-1] = better

    title = f"Admission to a queue of {room} in continuous time"
    return Job(title, with_mdpd, {"policy iteration, tridiagonal": by_hand})
