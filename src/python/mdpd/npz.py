"""The arrays of an answer, in place in its bytes.

numpy.load would copy each, and take longer to open a small answer than the server took to find it.
The server writes a plain stored zip file, whose local headers say all that is needed.
"""

from __future__ import annotations

import math
import re
import struct
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error

_LOCAL_HEADER = struct.Struct("<I18xIHH")  # signature, size, and the lengths of name and extra
_LOCAL_SIGNATURE = 0x04034B50
_END_SIGNATURE, _END_BYTES = b"PK\5\6", 22
_NPY_PREFIX_BYTES = 10


def index(file: bytearray) -> dict[str, int]:
    """Where each array's .npy file starts, by its name."""
    if not file.startswith(_END_SIGNATURE, len(file) - _END_BYTES):
        raise Error(f"the reply is not a whole answer of mdpd's; it begins {bytes(file[:40])!r}")
    starts, at = {}, 0
    while len(file) - at >= _LOCAL_HEADER.size:
        signature, size, name_bytes, extra_bytes = _LOCAL_HEADER.unpack_from(file, at)
        if signature != _LOCAL_SIGNATURE:
            break
        at += _LOCAL_HEADER.size + name_bytes
        starts[file[at - name_bytes : at - len(".npy")].decode()] = at + extra_bytes
        at += extra_bytes + size
    return starts


@lru_cache(256)
def _read_header(text: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
    found = re.search(r"'descr': '(.*?)'.*'shape': \((.*?)\)", text)
    assert found, text
    return np.dtype(found[1]), tuple(map(int, re.findall(r"\d+", found[2])))


def array_at(file: bytearray, start: int) -> NDArray[Any]:
    header = start + _NPY_PREFIX_BYTES
    data = header + int.from_bytes(file[header - 2 : header], "little")
    dtype, shape = _read_header(file[header:data].decode())
    array = np.frombuffer(file, dtype, math.prod(shape), data).reshape(shape)
    # NumPy takes slow paths for numbers that lie at odd addresses.
    return array if array.flags.aligned else array.copy()
