"""Models with rates or durations against the same ones uniformised by hand, both solved by mdpd.

A figure is a whole request, from its first byte to its answer's last. Making the arrays is never
timed, so the work of uniformising counts only on the side that leaves it to the server.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

import harness

DISCOUNT_RATE = 0.02
ENOUGH_SECONDS = 0.4  # of repeats for one row
CRITERIA = "discounted", "average"


@dataclass
class Pair:
    """Two requests for one model. `unit` turns the gain by step of the second into one by time."""

    timed: dict[str, Any]
    by_hand: dict[str, Any]
    unit: float


def options(criterion: str, pace: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """For the model in time, and for the one that takes `pace` steps in a unit of it."""
    if criterion == "average":
        return {"criterion": "average", "tolerance": 1e-6}, {
            "criterion": "average",
            "tolerance": 1e-6 / pace,
        }
    gamma = pace / (pace + DISCOUNT_RATE)
    return {"discount_rate": DISCOUNT_RATE, "tolerance": 1e-6}, {"gamma": gamma, "tolerance": 1e-6}


# ---- Arrays


def sparse_form(matrix: Any, key: str, n_states: int) -> dict[str, Any]:
    states, actions = np.divmod(
        np.arange(matrix.shape[0], dtype=np.int32), matrix.shape[0] // n_states
    )
    matrix.sort_indices()
    arrays = {"indptr": matrix.indptr, "indices": matrix.indices, key: matrix.data}
    return {"s_indices": states, "a_indices": actions, **arrays}


def uniformised(rates: Any, flow: np.ndarray, criterion: str) -> tuple[dict[str, Any], float]:
    n_pairs, n_states = rates.shape
    totals = np.asarray(rates.sum(1)).ravel()
    pace, pairs = totals.max(), np.arange(n_pairs)
    staying = sp.csr_matrix((pace - totals, (pairs, pairs // (n_pairs // n_states))), rates.shape)
    rewards = flow / (pace + (DISCOUNT_RATE if criterion == "discounted" else 0))
    steps = sparse_form((rates + staying) / pace, "data", n_states)
    return {**steps, "rewards": rewards, **options(criterion, pace)[1]}, pace


def tandem_rates(side: int, criterion: str) -> Pair:
    """Two stations in a row, and a helper who joins the first, the second or neither."""
    state, helper = np.divmod(np.arange(3 * side * side), 3)
    first, second = np.divmod(state, side)
    moves = [
        (1.0 * (first < side - 1), side),
        ((0.8 + 0.9 * (helper == 1)) * (first > 0) * (second < side - 1), 1 - side),
        ((0.9 + 0.7 * (helper == 2)) * (second > 0), -1),
    ]
    rates = sp.csr_matrix((len(state), side * side))
    for rate, step in moves:
        live = np.flatnonzero(rate)
        rates += sp.csr_matrix((rate[live], (live, state[live] + step)), rates.shape)
    flow = -(first + 2.0 * second + 1.5 * (helper > 0)) / side
    by_hand, pace = uniformised(rates, flow, criterion)
    timed = {**sparse_form(rates, "rates", side * side), "reward_rates": flow}
    return Pair(timed | options(criterion, pace)[0], by_hand, pace)


def random_durations(n_states: int, criterion: str) -> Pair:
    """Four actions with five successors each, which take from 1 to 4 units of time."""
    rng, n_pairs = np.random.default_rng(0), 4 * n_states
    rows = np.arange(n_pairs).repeat(5)
    chances = rng.dirichlet(np.ones(5), n_pairs).ravel()
    moves = sp.csr_matrix(
        (chances, (rows, rng.integers(n_states, size=len(rows)))), (n_pairs, n_states)
    )
    durations, rewards = rng.uniform(1, 4, n_pairs), rng.random(n_pairs)
    # An exponential time with this rate has the duration's discount, or without one its mean.
    speed = DISCOUNT_RATE / np.expm1(DISCOUNT_RATE * durations)
    speed, flow = (
        (1 / durations, rewards / durations)
        if criterion == "average"
        else (speed, rewards * (speed + DISCOUNT_RATE))
    )
    by_hand, pace = uniformised(sp.csr_matrix(sp.diags(speed) @ moves), flow, criterion)
    timed = {**sparse_form(moves, "data", n_states), "rewards": rewards, "durations": durations}
    return Pair(timed | options(criterion, pace)[0], by_hand, pace)


# ---- Formulas

POOL = """
state calls in 0..{top}
state chats in 0..{top}
action on_calls in 0..6
answered = min(on_calls, calls)
chatting = min(6 - on_calls, chats)
rates = [2 * (calls < {top}), 1.5 * (chats < {top}), 0.9 * answered + 0.01 * calls, 0.6 * chatting]
waiting = (3 * calls + chats) / {top}
{clock}
calls' = calls + (event == 0) - (event == 2)
chats' = chats + (event == 1) - (event == 3)
"""


def agent_pool(side: int, criterion: str) -> Pair:
    """Six agents are split between calls, whose callers may hang up, and chats."""
    pace = 2 + 1.5 + 0.9 * 6 + 0.01 * side
    race = "event ~ race(rates)\ncost_rate = waiting"
    by_hand = (
        f"event ~ categorical([rate / {pace} for rate in rates] + [1 - sum(rates) / {pace}])\n"
        f"cost = waiting / {pace + (DISCOUNT_RATE if criterion == 'discounted' else 0)}"
    )
    timed, steps = (
        {"formulas": POOL.format(top=side - 1, clock=clock), **asked}
        for clock, asked in zip([race, by_hand], options(criterion, pace), strict=True)
    )
    return Pair(timed, steps, pace)


# ---- The race

MODELS = {
    "rates": (tandem_rates, [10, 300]),
    "durations": (random_durations, [100, 100_000]),
    "race": (agent_pool, [10, 200]),
}


def requests(server: harness.Server, members: dict[str, Any]) -> Iterator[harness.Reply]:
    members = {**members, "at": [0] if "formulas" not in members else [[0, 0]]}
    is_text = "formulas" in members
    body = json.dumps(members).encode() if is_text else harness.npz_bytes(**members)
    while True:
        yield server.post("/solve", body, harness.JSON if is_text else harness.NPZ)


def race(server: harness.Server, pair: Pair) -> tuple[float, float]:
    """The two take turns, so that they share any noise."""
    start, best = time.perf_counter(), [np.inf, np.inf]
    for turn, replies in enumerate(
        zip(requests(server, pair.timed), requests(server, pair.by_hand), strict=True)
    ):
        best = [min(seconds, reply.seconds) for seconds, reply in zip(best, replies, strict=True)]
        if turn >= 2 and time.perf_counter() - start > ENOUGH_SECONDS:
            break
    timed, by_hand = (reply.json() for reply in replies)
    key, unit = ("gain", pair.unit) if "gain" in timed else ("values", 1)
    if not (timed["converged"] and by_hand["converged"]):
        raise RuntimeError(f"{timed['status']}, and by hand {by_hand['status']}")
    if abs(timed[key][0] - unit * by_hand[key][0]) > 3e-6:
        raise RuntimeError(f"{timed[key][0]}, but by hand {unit * by_hand[key][0]}")
    return best[0], best[1]


def run() -> None:
    table = harness.Table(
        "Rates and durations", "Model", "States", "Criterion", "In time", "By hand", "Times as long"
    )
    with harness.serve() as server:
        for name, (make, sizes) in MODELS.items():
            for size, criterion in ((size, each) for size in sizes for each in CRITERIA):
                if harness.wanted(name):
                    ours, theirs = race(server, make(size, criterion))
                    states = size if make is random_durations else size * size
                    seconds = map(harness.show_seconds, (ours, theirs))
                    table.add(name, f"{states:,}", criterion, *seconds, f"{ours / theirs:.2f}")
