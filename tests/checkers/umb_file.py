"""Writes UMB, from its specification alone."""

import io
import json
import struct
import tarfile
from fractions import Fraction
from itertools import accumulate

DOUBLE = {"type": "double"}
NUMBER_TYPES = [DOUBLE, {"type": "rational"}, {"type": "rational", "size": 512}]


def integers(values, code="Q"):
    values = list(values)
    return struct.pack(f"<{len(values)}{code}", *values)


def ranges(groups):
    return integers(accumulate(map(len, groups), initial=0))


def bits(members, count):
    return sum(1 << member for member in members).to_bytes(-(-count // 64) * 8, "little")


def numbers(values, kind=DOUBLE):
    if kind["type"] != "rational":
        return integers(values, "d")
    half = kind.get("size", 128) // 16
    factor = 3 ** (4 * half - 20)  # so that the higher words are used
    return b"".join(
        (part * factor).to_bytes(half, "little", signed=True)
        for value in values
        for part in Fraction(value).as_integer_ratio()
    )


def describe(states, kind=DOUBLE, is_chain=False):
    """The index and the files, where `states[state][choice]` maps next states to probabilities."""
    rows = [row for choices in states for row in choices]
    system = {"time": "discrete", "#players": int(not is_chain), "branch-probability-type": kind}
    system |= {"#states": len(states), "#choices": len(rows), "#branches": sum(map(len, rows))}
    files = {} if is_chain else {"state-to-choices.bin": ranges(states)}
    files |= {
        "choice-to-branches.bin": ranges(rows),
        "branch-to-target.bin": integers(to for row in rows for to in row),
        "branch-to-probability.bin": numbers([p for row in rows for p in row.values()], kind),
    }
    return {"format-version": 1, "format-revision": 0, "transition-system": system}, files


def pack(index, files, packing="", folder=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{packing}") as archive:
        for name, data in {"index.json": json.dumps(index).encode(), **files}.items():
            entry = tarfile.TarInfo(folder + name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()
