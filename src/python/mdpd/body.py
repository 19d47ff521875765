"""A request as bytes: JSON, with each array and file beside it as a part of a form.

Arrays go as .npy parts, straight from their own memory. An npz file would cost a checksum.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

PIECE_BYTES = 1 << 20
MOST_AXES = 4  # of an array that the server reads
LONGEST_IN_QUERY = 2000  # characters of one option
MOST_IN_QUERY = 16  # items of an array

Piece = bytes | memoryview
Content = Piece | NDArray[Any] | Path


class File(NamedTuple):
    """A file, or what stands for one. Its name, or else its bytes, tell the server its format."""

    name: str
    contents: list[Content]
    key: str = "file"


class Body:
    """It can be sent again, after a 503."""

    def __init__(self, content_type: str, contents: list[Content]) -> None:
        self.content_type = content_type
        self.length = sum(map(_length_of, contents))
        self._contents = contents

    def pieces(self) -> Iterator[Piece]:
        for content in self._contents:
            if isinstance(content, np.ndarray):
                yield from _array_pieces(content)
            elif isinstance(content, Path):
                with content.open("rb") as file:
                    yield from iter(lambda: file.read(PIECE_BYTES), b"")  # noqa: B023
            else:
                yield content


def _length_of(content: Content) -> int:
    if isinstance(content, np.ndarray):
        return content.nbytes
    return content.stat().st_size if isinstance(content, Path) else len(content)


def _array_pieces(array: NDArray[Any]) -> Iterator[Piece]:
    """In C order. An array with gaps in its memory is copied, a piece at a time."""
    if array.flags.c_contiguous:
        yield array.reshape(-1).view(np.uint8).data
        return
    rows = max(1, PIECE_BYTES * len(array) // array.nbytes)
    for first in range(0, len(array), rows):
        yield array[first : first + rows].tobytes()


@lru_cache(256)
def _npy_header(dtype: str, shape: tuple[int, ...], is_fortran: bool) -> bytes:
    """As numpy.lib.format describes it."""
    text = f"{{'descr': '{dtype}', 'fortran_order': {is_fortran}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text


def npy(array: NDArray[Any]) -> list[Content]:
    is_fortran = array.flags.fnc
    return [_npy_header(array.dtype.str, array.shape, is_fortran), array.T if is_fortran else array]


def is_npy(value: Any) -> bool:
    return (
        type(value) in (np.ndarray, np.memmap)
        and value.dtype.kind in "biufU"
        and value.dtype.char != "g"
        and 0 < value.ndim <= MOST_AXES
        and value.size > 0
    )


def is_stack(value: Any) -> bool:
    """Whether it is a list of large, like arrays, which can be sent as one without joining them."""
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(is_npy(item) and item.nbytes >= PIECE_BYTES for item in value)
        and len({(item.dtype, item.shape) for item in value}) == 1
    )


def _stacked_npy(arrays: list[NDArray[Any]]) -> list[Content]:
    return [_npy_header(arrays[0].dtype.str, (len(arrays), *arrays[0].shape), False), *arrays]


# ---- JSON


def _plain(value: Any) -> Any:
    """What stands in JSON for a value that it has no type for."""
    if isinstance(value, np.floating):
        return float(value)
    if hasattr(value, "to_dict"):  # pandas: a Series by label, and a DataFrame by row
        return _with_text_keys(value.to_dict("records") if value.ndim == 2 else value.to_dict())
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping) or hasattr(value, "keys"):
        return _with_text_keys(dict(value))
    if hasattr(value, "id"):  # a job or a stored model
        return value.id
    # A value may be encoded twice, and an iterator would be empty the second time.
    if isinstance(value, Iterable) and not isinstance(value, bytes | Iterator):
        return list(value)
    if hasattr(value, "__float__"):  # such as a Fraction
        return float(value)
    raise TypeError(f"mdpd cannot send a value of type {type(value).__name__}")


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain, check_circular=False).encode


def label_text(label: Any) -> str:
    """As a key or a cell writes a label."""
    return label if isinstance(label, str) else _encode(label)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {label_text(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value


def to_json(value: Any) -> str:
    try:
        return _encode(value)
    except TypeError:  # perhaps a key that is a tuple or one of NumPy's numbers
        return _encode(_with_text_keys(value))


# ---- The whole request


# Quicker than urllib's `quote`, which is left for text that is not ASCII.
_ESCAPES = [quote(chr(code), safe="") for code in range(128)]


# Text that a query takes for nothing else, such as a number, a tuple or a list.
_WORDS = re.compile(r"[^\W\d]([\w .-]*\w)?")


def _quoted(text: str) -> str:
    return text.translate(_ESCAPES) if text.isascii() else quote(text)


def _as_query(value: Any) -> str | None:
    """None for a value that a query would change, or has no room for."""
    if (isinstance(value, np.ndarray) and value.size > MOST_IN_QUERY) or is_stack(value):
        return None
    if isinstance(value, str):
        text = value if _WORDS.fullmatch(value) and value != "null" else None
    else:
        text = to_json(value)
    return _quoted(text) if text and text[0] != '"' and len(text) <= LONGEST_IN_QUERY else None


_BOUNDARY = os.urandom(24).hex()
_FORM = f"multipart/form-data; boundary={_BOUNDARY}"
_FORM_END = f"\r\n--{_BOUNDARY}--\r\n".encode()
_MODEL_KEYS = {"rewards", "R", "costs", "cost", "P", "Q", "transitions", "scenarios", "formulas"}
OPTIONS_PART = "request"


@lru_cache(256)
def _part_head(key: str, file_name: str) -> bytes:
    key, file_name = (
        name.translate({10: "%0A", 13: "%0D", 34: "%22"}) for name in (key, file_name)
    )
    named = f'name="{key}"; filename="{file_name}"' if file_name else f'name="{key}"'
    head = f"\r\n--{_BOUNDARY}\r\nContent-Disposition: form-data; {named}\r\n\r\n"
    return head.encode(errors="replace")


def encode(keys: dict[str, Any], files: list[File]) -> tuple[str, Body]:
    """The query string, with its question mark, and the body."""
    parts, query, rest = list(files), [], {}
    for key, value in keys.items():
        if value is None:
            continue
        # A file may hold options of its own, and only the query wins over those.
        if files and key not in _MODEL_KEYS and "." not in key and (text := _as_query(value)):
            query.append(f"{_quoted(key)}={text}")
        elif is_npy(value):
            parts.append(File("", npy(value), key))
        elif is_stack(value):
            parts.append(File("", _stacked_npy(value), key))
        else:
            rest[key] = value
    if not parts:
        return "", Body("application/json", [to_json(rest).encode()])
    if rest:
        parts.append(File("", [to_json(rest).encode()], OPTIONS_PART))
    contents: list[Content] = []
    for part in parts:
        contents += _part_head(part.key, part.name), *part.contents
    return "?" + "&".join(query) if query else "", Body(_FORM, [*contents, _FORM_END])
