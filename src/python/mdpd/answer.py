"""An answer's members, whatever they are, as attributes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import npz, tables

# The results of a sweep or a frontier share these, which the answer holds once.
_SHARED = "n_states", "states", "actions", "state_variables", "action_variables"
_RESULTS = "results."
# Lists of objects that may be empty, which the file then holds as one array with no members.
_LISTS = "results", "switches", "history", "trajectories", "nature_rows"


class Answer:
    """The members of an answer, or of a part of one.

    A list is a NumPy array, and a number or a name is Python's own. `answer.values` is also
    `answer["values"]`, and `answer.timing.solve` is `answer["timing.solve"]`. A list of objects,
    such as `results`, is read by member, as `results.values`, or by item, as `results[0].values`.
    """

    def __init__(self, file: npz.Bytes) -> None:
        self._file = file
        self._starts = npz.index(file)
        self._arrays: dict[str, NDArray[Any]] = {}
        self._prefix = ""
        self._items: tuple[int, ...] = ()  # which item, of each list on the way here

    def _part(self, prefix: str, items: tuple[int, ...]) -> Answer:
        part = object.__new__(Answer)
        vars(part).update(vars(self), _prefix=prefix, _items=items)
        return part

    def _array(self, path: str) -> NDArray[Any]:
        if path not in self._arrays:
            self._arrays[path] = self._decode(path)
        return self._arrays[path]

    def _decode(self, path: str) -> NDArray[Any]:
        array = npz.array_at(self._file, self._starts[path])
        stem = path.removesuffix("policy_by_stage")
        if stem == path or array.dtype.kind != "i":
            return array
        if stem + "actions" not in self._starts:
            stem = stem.removesuffix(_RESULTS)
        actions = self._array(stem + "actions") if stem + "actions" in self._starts else array
        if actions.dtype.kind != "U":
            return array
        # To keep the answer small, it holds indices in place of names. Each scenario has its own.
        places: tuple[NDArray[Any], ...] = np.indices(array.shape, sparse=True)
        names: NDArray[Any] = actions[(*places[: stem.count(_RESULTS)], array)]
        names[array < 0] = ""
        return names

    def __getitem__(self, key: str | int) -> Any:
        if not isinstance(key, str):
            return self._part(self._prefix, (*self._items, range(len(self))[key]))
        path = self._prefix + key
        # `state_variables` lists names, and also leads to each name's values.
        if path in self._starts and not (path.endswith("_variables") and self._has_group(path)):
            member = self._array(path)
            member = member[self._items] if self._items else member
            return member.item() if member.ndim == 0 else member
        if self._has_group(path):
            return self._part(path + ".", self._items)
        if self._inherits(key):
            return self._whole()[key]
        raise KeyError(key)

    def _is_empty_list(self, path: str) -> bool:
        return path in self._starts and not self._array(path).size and not self._has_group(path)

    def _inherits(self, key: str) -> bool:
        return key in _SHARED and self._prefix.endswith(_RESULTS) and key in self._whole()

    def _whole(self) -> Answer:
        """The answer whose results these are, which may itself be a result of a batch."""
        prefix = self._prefix.removesuffix(_RESULTS)
        return self._part(prefix, self._items[: prefix.count(_RESULTS)])

    def _has_group(self, path: str) -> bool:
        return any(name.startswith(path + ".") for name in self._starts)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _LISTS and self._is_empty_list(self._prefix + name):
            return self._part(f"{self._prefix}{name}.", self._items)
        try:
            return self[name]
        except KeyError:
            if self._is_empty_list(self._prefix[:-1]):  # any member of no items is empty too
                return self._array(self._prefix[:-1])[self._items]
            known = ", ".join(self._heads())
            raise AttributeError(f"the answer has no {name}; it has {known}") from None

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __contains__(self, key: str) -> bool:
        path = self._prefix + key
        return path in self._starts or self._has_group(path) or self._inherits(key)

    def keys(self) -> list[str]:
        """The names of all members, with dots for those within others; so `dict(answer)` works."""
        paths = (path for path in self._starts if path.startswith(self._prefix))
        return [path[len(self._prefix) :] for path in paths if not path.endswith("_variables")]

    def _heads(self) -> list[str]:
        return list(dict.fromkeys(key.partition(".")[0] for key in self.keys()))

    def __dir__(self) -> list[str]:
        return [*self._heads(), "get", "keys", "reshape", "to_frame"]

    def _count(self) -> int | None:
        """The number of items, if this is a list of objects."""
        depth = len(self._items)
        if not self._prefix:
            return None
        if self._is_empty_list(self._prefix[:-1]):
            return 0
        lengths = {self._array(self._prefix + key).shape[depth : depth + 1] for key in self.keys()}
        return lengths.pop()[0] if len(lengths) == 1 and () not in lengths else None

    def __len__(self) -> int:
        count = self._count()
        if count is None:
            raise TypeError("only a list of objects, such as results, has a length and items")
        return count

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Answer]:
        return (self._part(self._prefix, (*self._items, item)) for item in range(len(self)))

    def reshape(self, member: str = "values") -> NDArray[Any]:
        """A member that has an entry for each state, with an axis for each state variable.

        States that the model or `at` leaves out are NaN, or "" among names.
        """
        return tables.reshape(self, member)

    def to_frame(self, by_stage: bool = False) -> Any:
        """A pandas DataFrame with a row for each state, or with `by_stage` for each stage too.

        The rows of several `results` follow each other. Where there are no values by state, as in
        `history` or a frontier's corners, it has a row for each item.
        """
        import pandas

        return tables.to_frame(pandas, self, by_stage)

    def __repr__(self) -> str:
        return tables.as_text(self)

    def _repr_html_(self) -> str:
        return tables.as_html(self)
