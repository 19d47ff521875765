"""Writes a one-action model as numpy.savez would, without NumPy: state 0 pays 3 and state 1 pays 1,
and both stay where they are. With the argument `square` it has two such actions, so that its
shape does not tell its layout."""

import io
import struct
import sys
import zipfile


def npy(shape: tuple[int, ...], numbers: list[float]) -> bytes:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    data = struct.pack(f"<{len(numbers)}d", *numbers)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


actions = 2 if "square" in sys.argv else 1
name = "P.npy" if actions > 1 else "transition_probabilities.npy"
archive = io.BytesIO()
with zipfile.ZipFile(archive, "w") as arrays:
    arrays.writestr(name, npy((2, actions, 2), actions * [1, 0, 0, 1]))
    arrays.writestr("rewards.npy", npy((2, actions), actions * [3] + actions * [1]))
    arrays.writestr("gamma.npy", npy((), [0.5]))
sys.stdout.buffer.write(archive.getvalue())
