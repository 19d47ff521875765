"""Writes the first inputs of each fuzz target, and a dictionary, into the folder that is named."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import json
import re
import struct
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LONGEST = 3000  # bytes; short inputs are tried far more often
TYPES = {"<f8": "<d", ">f4": ">f", "<f2": "<e"}
WHOLE_TYPES = {"<i8": "<q", "<i4": "<i", ">i2": ">h"}
QUERIES = [
    "gamma=0.5&include=q_values,optimal_actions&track=0&track=1",
    "horizon=3&include=values_by_stage&final_values=[1,2]&operation=solve",
    'criterion=average&terminal={"1":2}&states=a,b',
    "operation=validate",
    "operation=evaluate&policy=0,0",
    "operation=simulate&start=0&episodes=3&steps=4&seed=1",
    "operation=sweep&gammas=0.1,0.9",
    "start=0&constraints.reward.at_most=1",
    "operation=frontier&start=0&minimize=cost&maximize=reward",
]
SPREADSHEET = (
    '\ufeffRobot\r\n\r\n;State;Action;Next state;Prob;Cost;Done;Note\r\n1;"a ""b""";=x;é;80%;'
    '1.234,5;FALSCH;\r\n2;"a ""b""";=x;1e+05;0,2;-3;WAHR;n\r\n3;é;y;é;1;0;;\r\n'
)


def bodies() -> Iterator[tuple[bytes, str]]:
    """Each with the query that it is read under, which may be empty."""
    yield SPREADSHEET.encode(), ""
    yield from ((file.read_bytes(), "") for file in (ROOT / "docs/examples").rglob("*.*"))
    for file in (ROOT / "tests/cases").glob("*.json"):
        for case in json.loads(file.read_bytes()):
            if "request" in case:
                body = json.dumps(case["request"], separators=(",", ":")).encode()
            else:
                body = case["text"].encode() if "text" in case else base64.b64decode(case["base64"])
            yield body, case.get("path", "").partition("?")[2]


def npy(value: Any, turn: int) -> bytes:
    shape, items = [], [value]
    while isinstance(items[0], list):
        shape.append(len(items[0]))
        items = [item for inner in items for item in inner]
    if isinstance(items[0], str):
        width = max(map(len, items))
        kind, data = f"<U{width}", "".join(x.ljust(width, "\0") for x in items).encode("utf-32le")
    else:
        types = WHOLE_TYPES if all(isinstance(item, int) for item in items) else TYPES
        kind, code = list(types.items())[turn % 3]
        data = b"".join(struct.pack(code, item) for item in items)
    header = repr({"descr": kind, "fortran_order": False, "shape": tuple(shape)}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def npz_seeds(body: bytes, turn: int) -> Iterator[bytes]:
    try:
        members = {key: npy(value, turn) for key, value in json.loads(body).items()}
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, struct.error):
        return  # no npz file can hold this request
    yield b"\n--\n".join(key.encode() + b"\n" + data for key, data in members.items())
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED * (turn % 2)) as archive:
        for key, data in members.items():
            archive.writestr(zipfile.ZipInfo(f"{key}.npy"), data, archive.compression)
    yield file.getvalue()


def unpacked(body: bytes) -> Iterator[bytes]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(body))
        members = [
            Path(name).stem.encode() + b"\n" + archive.read(name) for name in archive.namelist()
        ]
    except zipfile.BadZipFile:
        return
    yield b"\n--\n".join([*members, b"gamma\n" + npy(0.5, 0)])


def checker_seeds() -> Iterator[tuple[str, bytes]]:
    for form in "prism", "jani":
        for case in json.loads((ROOT / f"tests/cases/{form}.json").read_bytes()):
            request = case.get("request", {})
            if isinstance(request.get(form), str):
                keys = [form, "property", "properties"] if form == "prism" else [form]
                yield form, "\n?\n".join(str(request.get(key, "")) for key in keys).encode()


def explicit_seeds() -> Iterator[tuple[str, bytes]]:
    for case in json.loads((ROOT / "tests/cases/explicit.json").read_bytes()):
        request = case.get("request") or {"drn": case["text"]}
        keys = ["drn"] if "drn" in request else ["tra", "lab", "srew", "trew"]
        yield "explicit", "\n?\n".join(request.get(key, "") for key in ["property", *keys]).encode()


def umb_seeds() -> Iterator[tuple[str, bytes]]:
    packed = (ROOT / "tests/checkers/retry.umb").read_bytes()
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        files = [(one.name, data.read()) for one in archive if (data := archive.extractfile(one))]
    files[0] = files[0][0], b"".join(files[0][1].split())  # the index, made short
    yield "umb", packed
    yield "umb", b"\n--\n".join(name.encode() + b"\n" + data for name, data in files)


def seeds() -> Iterator[tuple[str, bytes]]:
    yield from umb_seeds()
    yield from checker_seeds()
    yield from explicit_seeds()
    for turn, (body, own_query) in enumerate(bodies()):
        if body.startswith(b"--cut"):
            yield "parts", body
            continue
        if b"\nstate " in body and b" in " in body:
            yield from (("formulas", body + rule) for rule in (b"", b"\n?\n0"))
        if "columns" in own_query:
            yield "request", f"{own_query}\n\n\n\n\n".encode() + body
        kind = "npz" if body.startswith(b"PK") else "json" if b"{" in body[:5] else "csv"
        yield kind, body
        if kind == "npz":
            yield from (("npz", seed) for seed in unpacked(body))
        yield from (("npz", seed) for seed in npz_seeds(body, turn))
        query = QUERIES[turn % len(QUERIES)]
        yield "request", f"{query}\ntext/plain; a=b\n\ntext/csv;q=0.9\ngzip, br\n".encode() + body
        yield "request", f"{query}\n\ngzip\n*/*\n\n".encode() + gzip.compress(body, mtime=0)


def dictionary() -> str:
    """Every word that the readers compare a request with."""
    folders = "formats", "language", "api", "solve"
    sources = [file for folder in folders for file in (ROOT / "src" / folder).rglob("*.c")]
    text = "".join(file.read_text() for file in sources)
    words = {*re.findall(r'"([A-Za-z_-]+)"', text), "1e308", "5e-324", "2000000000", "0.999999"}
    words |= {word for listed in re.findall(r'" ([a-z ]+) "', text) for word in listed.split()}
    return "".join(f'"{word}"\n"\\"{word}\\":"\n' for word in sorted(words))


def main() -> None:
    folder = Path(sys.argv[1])
    for target, seed in seeds():
        if len(seed) <= LONGEST:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    (folder / "words.dict").write_text(dictionary())


if __name__ == "__main__":
    main()
