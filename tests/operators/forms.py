"""Rows, written in the other forms."""

import io
import itertools
import json
import struct
import zipfile

from reference import ACTIONS, STATES, by_pair


def as_csv(rows):
    return "\n".join(",".join(map(str, line)) for line in [rows[0], *map(dict.values, rows)])


def table_of(rows, column, axes=("state", "action", "next")):
    cells = {tuple(row[axis] for axis in axes): row[column] for row in rows}
    first, second, third = (range(ACTIONS if axis == "action" else STATES) for axis in axes)
    return [[[cells.get((i, j, k), 0) for k in third] for j in second] for i in first]


def as_arrays(rows, layout):
    axes = layout.split("-")
    arrays = {name: table_of(rows, name, axes) for name in ("lower", "upper")}
    return arrays | {"rewards": table_of(rows, "reward", axes), "layout": layout}


def as_columns(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def as_pairs(rows):
    """A pair's reward is that of its first outcome."""
    pairs, columns = by_pair(rows), as_columns(rows)
    return {
        "s_indices": [state for state, _ in pairs],
        "a_indices": [action for _, action in pairs],
        "rewards": [outcomes[0]["reward"] for outcomes in pairs.values()],
        "indptr": [0, *itertools.accumulate(map(len, pairs.values()))],
        "indices": columns["next"],
        "lower": columns["lower"],
        "upper": columns["upper"],
    }


def as_npz(vectors):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for name, vector in vectors.items():
            kind, code = ("<i8", "q") if all(type(x) is int for x in vector) else ("<f8", "d")
            header = str({"descr": kind, "fortran_order": False, "shape": (len(vector),)})
            data = struct.pack(f"<{len(vector)}{code}", *vector)
            archive.writestr(f"{name}.npy", b"\x93NUMPY\1\0v\0" + f"{header:117}\n".encode() + data)
    return body.getvalue()


def as_formulas(rows):
    return f"""
        param chances = {json.dumps(table_of(rows, "probability"))}
        param paid = {json.dumps(table_of(rows, "reward"))}
        param bonus = 0
        state s in 0..{STATES - 1}
        action a in 0..{ACTIONS - 1}
        s' ~ categorical(chances[s][a])
        reward = paid[s][a][s'] + bonus * a"""
