"""Reading each model form and writing a large answer, against what Python would spend.

mdpd's time is `timing.read` of /validate, which also checks and builds the model. A peer only
parses the body into arrays, with its garbage collector off.
"""

from __future__ import annotations

import gc
import io
import multiprocessing
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pandas as pd

from harness import (
    CSV,
    JSON,
    NPZ,
    Server,
    Table,
    best_of,
    npz_bytes,
    serve,
    show_bytes,
    show_ratio,
    show_seconds,
    wanted,
)

SIZES = [int(float(size)) for size in os.environ.get("SIZES", "1e5,1e7").split(",")]
ACTIONS, SUCCESSORS = 2, 5  # so ten million transitions have a million states
COLUMNS = ["state", "action", "next", "probability", "reward"]


def dumps(request: Any) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


# ---- Bodies of about `size` transitions


def pairs(size: int) -> dict[str, np.ndarray]:
    rng, count = np.random.default_rng(0), size // SUCCESSORS
    n = count // ACTIONS
    band = n // SUCCESSORS  # one successor from each band: sorted, and without repeats
    successors = rng.integers(band, size=(count, SUCCESSORS)) + band * np.arange(SUCCESSORS)
    return {
        "s_indices": np.repeat(np.arange(n), ACTIONS),
        "a_indices": np.tile(np.arange(ACTIONS), n),
        "rewards": rng.random(count),
        "indptr": np.arange(count + 1, dtype=np.int32) * SUCCESSORS,
        "indices": successors.ravel().astype(np.int32),
        "data": rng.dirichlet(np.ones(SUCCESSORS), count).ravel(),
    }


def arrays(size: int, key: str, actions_first: bool = False) -> dict[str, np.ndarray]:
    rng, n = np.random.default_rng(0), round((size / 10) ** 0.5)
    shape = (10, n) if actions_first else (n, 10)
    chances = rng.dirichlet(np.ones(n), shape)
    return {key: chances, "rewards": rng.random((n, 10))}


def rows(size: int, named: bool = False) -> Iterator[tuple[Any, ...]]:
    model = pairs(size)
    state, action, reward = (
        np.repeat(model[key], SUCCESSORS) for key in ("s_indices", "a_indices", "rewards")
    )
    following = model["indices"]
    if named:
        names = np.array([f"depot-{i}" for i in range(state[-1] + 1)], object)
        state, following = names[state], names[following]
        action = np.array(["wait", "order"], object)[action]
    columns = state, action, following, model["data"], reward.round(3)
    return zip(*(column.tolist() for column in columns), strict=True)


def gym_table(size: int) -> bytes:
    table: dict[int, dict[int, list[Any]]] = {}
    for state, action, following, chance, reward in rows(size):
        outcome = chance, following, reward, False
        table.setdefault(state, {}).setdefault(action, []).append(outcome)
    return dumps({"P": table})


def row_list(items: Iterator[Any]) -> bytes:
    """Written a batch at a time, since ten million rows as Python objects take gigabytes."""
    batches = iter(lambda: list(islice(items, 10_000)), [])
    return b'{"transitions":[%b]}' % b",".join(dumps(batch)[1:-1] for batch in batches)


def row_objects(size: int) -> bytes:
    return row_list(
        {"state": s, "action": a, "next": n, "probability": p, "reward": r}
        for s, a, n, p, r in rows(size)
    )


def csv_text(size: int, named: bool = False) -> bytes:
    lines = row_list(chain([COLUMNS], rows(size, named))).partition(b"[[")[2][: -len("]]}")]
    return lines.replace(b"],[", b"\n").replace(b'"', b"")


def grid(size: int) -> bytes:
    side = round((size / 12) ** 0.5)
    cells = np.where(np.random.default_rng(0).random((side, side)) < 0.02, "H", "F")
    return dumps({"grid": {"map": ["".join(row) for row in cells]}})


# ---- What Python does with them


def parse_arrays(body: bytes) -> object:
    kinds = {"data": float, "rewards": float, "Q": float, "P": float}
    return [np.array(value, kinds.get(key, np.int32)) for key, value in orjson.loads(body).items()]


def parse_gym_table(body: bytes) -> object:
    choices = [
        outcomes for state in orjson.loads(body)["P"].values() for outcomes in state.values()
    ]
    cells = chain.from_iterable(chain.from_iterable(choices))
    return np.fromiter(map(len, choices), np.int32), np.fromiter(cells, float)


def parse_row_lists(body: bytes) -> object:
    return np.fromiter(chain.from_iterable(orjson.loads(body)["transitions"]), float)


def parse_row_objects(body: bytes) -> object:
    cells = map(itemgetter(*COLUMNS), orjson.loads(body)["transitions"])
    return np.fromiter(chain.from_iterable(cells), float)


def parse_named_rows(body: bytes) -> object:
    cells = np.fromiter(chain.from_iterable(orjson.loads(body)["transitions"]), object)
    table = cells.reshape(-1, len(COLUMNS))
    return pd.factorize(table[:, :3].ravel()), table[:, 3:].astype(float)


def parse_csv(body: bytes) -> object:
    return pd.read_csv(io.BytesIO(body))


@dataclass
class Form:
    name: str
    kind: str
    write: Callable[[int], bytes]
    parse: Callable[[bytes], object] | None = None


FORMS = [
    Form("pairs", JSON, lambda size: dumps(pairs(size)), parse_arrays),
    Form("dense", JSON, lambda size: dumps(arrays(size, "Q")), parse_arrays),
    Form("toolbox", JSON, lambda size: dumps(arrays(size, "P", True)), parse_arrays),
    Form("gym", JSON, gym_table, parse_gym_table),
    Form("row-lists", JSON, lambda size: row_list(rows(size)), parse_row_lists),
    Form("row-objects", JSON, row_objects, parse_row_objects),
    Form("row-names", JSON, lambda size: row_list(rows(size, True)), parse_named_rows),
    Form("grid", JSON, grid),
    Form("csv", CSV, csv_text, parse_csv),
    Form("csv-names", CSV, lambda size: csv_text(size, named=True), parse_csv),
    Form("npz-pairs", NPZ, lambda size: npz_bytes(**pairs(size))),
    Form("npz-dense", NPZ, lambda size: npz_bytes(**arrays(size, "Q"))),
]


# ---- A bare upload


def discard_uploads(listener: socket.socket) -> None:
    room = bytearray(1 << 20)
    while True:
        with listener.accept()[0] as client:
            head, _, start = client.recv(1 << 16).partition(b"\r\n\r\n")
            left = int(head.lower().split(b"content-length:")[1].split()[0]) - len(start)
            while left > 0 and (received := client.recv_into(room)):
                left -= received
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def sink() -> Iterator[Server]:
    """A server that does not even keep what it is sent."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        context = multiprocessing.get_context("fork")
        process = context.Process(target=discard_uploads, args=[listener])
        process.start()
        try:
            yield Server(listener.getsockname()[1], process.pid or 0)
        finally:
            process.terminate()
            process.join()


# ---- The suite


def compare(form: Form, body: bytes, read: float, whole: float, repeats: int) -> list[str]:
    if form.kind == NPZ:
        with sink() as server:
            upload = min(server.post("/", body, NPZ).seconds for _ in range(repeats + 2))
        verdict = f"the request takes {whole / upload:.1f}x as long (bar: 3x)"
        return [f"bare upload: {show_seconds(upload)}", verdict]
    if not (parse := form.parse):
        return ["", ""]
    peer, bar = ("pandas", 1.5) if form.kind == CSV else ("orjson + NumPy", 3)
    seconds = best_of(repeats, lambda: parse(body))
    return [f"{peer}: {show_seconds(seconds)}", f"{show_ratio(seconds / read)} (bar: {bar}x)"]


def measure(form: Form, size: int) -> list[str]:
    body, repeats = form.write(size), 1 if size > 1e6 else 10
    with serve() as server:
        idle = server.peak_memory()
        replies = [server.post("/validate", body, form.kind) for _ in range(repeats + 2)]
        memory = server.peak_memory() - idle
    count = replies[0].json()["n_transitions"]
    if not 0.95 < count / size < 1.05:
        raise RuntimeError(f"{form.name} has {count} transitions, not about {size}")
    read = min(reply.json()["timing"]["read"] for reply in replies)
    whole = min(reply.seconds for reply in replies)
    each = f"{read / count * 1e9:.0f} ns, {memory / count:.0f} bytes"
    ours = [form.name, f"{count:,}", show_bytes(len(body)), show_seconds(read), each]
    return ours + compare(form, body, read, whole, repeats)


def writing() -> None:
    """A solve and a check send and read the same body, so the rest of their gap is the answer."""
    states = np.arange(10**6, dtype=np.int32)
    rewards = np.random.default_rng(0).normal(size=states.size)
    matrix = {"indptr": np.append(states, states.size), "indices": states, "data": states >= 0}
    body = npz_bytes(s_indices=states, a_indices=0 * states, rewards=rewards, gamma=0, **matrix)
    with serve() as server:
        checked = min(server.post("/validate", body, NPZ).seconds for _ in range(5))
        reply = min((server.post("/solve", body, NPZ) for _ in range(5)), key=lambda r: r.seconds)
    ours = reply.seconds - reply.json()["timing"]["solve"] - checked
    theirs = best_of(5, lambda: dumps({"values": rewards, "policy": 0 * states}))
    table = Table("Writing a million values", "Answer", "mdpd, with the download", "orjson alone")
    table.add(show_bytes(len(reply.body)), show_seconds(ours), show_seconds(theirs))


def reading() -> None:
    table = Table("Reading", "Form", "Transitions", "Body", "Read", "A transition", "Peer", "Ratio")
    gc.disable()
    try:
        for form in FORMS:
            for size in SIZES if wanted(form.name) else []:
                table.add(*measure(form, size))
    finally:
        gc.enable()


def run() -> None:
    if any(wanted(form.name) for form in FORMS):
        reading()
    if wanted("writing"):
        writing()
