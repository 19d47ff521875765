"""The arrays of an answer, in place in its bytes.

numpy.load would copy each, and take longer to open a small answer than the server took to find it.
The server writes a plain stored zip file, whose local headers say all that is needed.
"""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error

Bytes = NDArray[np.uint8]

_LOCAL_HEADER = struct.Struct("<I18xIHH")  # signature, size, and the lengths of name and extra
_LOCAL_SIGNATURE = 0x04034B50
_END_SIGNATURE, _END_BYTES = b"PK\5\6", 22
_NPY_PREFIX_BYTES = 10
_SUFFIX_BYTES = len(".npy")


def index(content: Bytes) -> dict[str, int]:
    """Where each array's .npy file starts, by its name."""
    file = content.data
    if not bytes(file[-_END_BYTES:]).startswith(_END_SIGNATURE):
        raise Error(f"the reply is not a whole answer of mdpd's; it begins {bytes(file[:40])!r}")
    starts, at = {}, 0
    read_header, header_bytes = _LOCAL_HEADER.unpack_from, _LOCAL_HEADER.size
    last = len(file) - header_bytes
    while at <= last:
        signature, size, name_bytes, extra_bytes = read_header(file, at)
        if signature != _LOCAL_SIGNATURE:
            break
        at += header_bytes + name_bytes
        starts[str(file[at - name_bytes : at - _SUFFIX_BYTES], "utf-8")] = at + extra_bytes
        at += extra_bytes + size
    return starts


@lru_cache(256)
def _read_header(header: bytes) -> tuple[np.dtype[Any], tuple[int, ...]]:
    found = re.search(r"'descr': '(.*?)'.*'shape': \((.*?)\)", header.decode())
    assert found, header
    return np.dtype(found[1]), tuple(map(int, re.findall(r"\d+", found[2])))


def array_at(content: Bytes, start: int) -> NDArray[Any]:
    file, header = content.data, start + _NPY_PREFIX_BYTES
    data = header + int.from_bytes(file[header - 2 : header], "little")
    dtype, shape = _read_header(bytes(file[header:data]))
    array = np.ndarray(shape, dtype, content, data)
    # NumPy takes slow paths for numbers that lie at odd addresses.
    return array if array.flags.aligned else array.copy()
