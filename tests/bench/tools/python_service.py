"""The service that one would write in Python, made as fast as it readily goes.

It is bare ASGI with no framework, reads with orjson, and checks nothing that QuantEcon does not.
The query string says which of QuantEcon's methods to use.
"""

from __future__ import annotations

import gc
import io
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import orjson
import scipy.sparse as sp
from quantecon.markov import DiscreteDP

Message = dict[str, Any]

gc.freeze()  # so that collections skip the libraries' objects


def from_pairs(request: Mapping[str, Any], form: str | None) -> DiscreteDP:
    state, action, indptr, indices = (
        np.asarray(request[key], np.int32)
        for key in ("s_indices", "a_indices", "indptr", "indices")
    )
    data, reward = (np.asarray(request[key], float) for key in ("data", "rewards"))
    if form == "product":  # every pair and next state is there, so no copy is needed
        n = int(state[-1]) + 1
        return DiscreteDP(reward.reshape(n, -1), data.reshape(n, -1, n), float(request["gamma"]))
    matrix = sp.csr_matrix((data, indices, indptr), (state.size, state.max() + 1))
    return DiscreteDP(reward, matrix, float(request["gamma"]), state, action)


def from_gym_table(request: Mapping[str, Any]) -> DiscreteDP:
    """Dense, which is faster for a small model. One more state stands for `done`."""
    table = request["P"]
    n, actions = len(table), len(table["0"])
    reward, chance = np.zeros((n + 1, actions)), np.zeros((n + 1, actions, n + 1))
    chance[n, :, n] = 1
    for state, choices in table.items():
        for action, outcomes in choices.items():
            row, expected = chance[int(state), int(action)], 0.0
            for probability, following, paid, done in outcomes:
                row[n if done else following] += probability
                expected += probability * paid
            reward[int(state), int(action)] = expected
    return DiscreteDP(reward, chance, request["gamma"])


def answer(body: bytes, setting: Mapping[str, str]) -> bytes:
    request = np.load(io.BytesIO(body)) if body.startswith(b"PK") else orjson.loads(body)
    problem = (
        from_gym_table(request) if "P" in request else from_pairs(request, setting.get("form"))
    )
    start = np.zeros(problem.num_states) if setting.get("start") == "zeros" else None
    epsilon, k = 1e-6 * float(setting.get("slack", 2)), int(setting.get("k", 20))
    result = problem.solve(setting["method"], start, epsilon, max_iter=10**9, k=k)
    n = problem.num_states - ("P" in request)
    reply = {"values": result.v[:n], "policy": result.sigma[:n], "iterations": result.num_iter}
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


async def app(
    scope: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Message], Awaitable[None]],
) -> None:
    chunks, more = [], True
    while more:
        message = await receive()
        chunks.append(message.get("body", b""))
        more = message.get("more_body", False)
    reply = b"{}"
    if scope["path"] == "/solve":
        reply = answer(b"".join(chunks), dict(parse_qsl(scope["query_string"].decode())))
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})
