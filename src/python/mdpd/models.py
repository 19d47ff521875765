"""Other libraries' models, as the keys and files of a request.

They are known by their attributes, so that none of those libraries is imported for nothing.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .body import MOST_IN_QUERY, Content, File, is_npy, label_text, npy
from .sparse import MATRICES, REWARDS, dense, take_sparse

Keys = dict[str, Any]

_DISCOUNTS = "gamma", "discount", "beta", "discount_rate", "gammas"
_SETTINGS = "parameters", "columns", "weights", "constraints"  # whose entries add to the model's


def describe(model: Any, given: Keys) -> tuple[Keys, list[File]]:
    """The request for a model and keywords, which win over the model's own keys."""
    keys, files = _unpack(model, given)
    keys = _overridden(keys, given) if keys else given
    keys = {key: _as_meant(key, value) for key, value in keys.items()}
    if "scenarios" in keys:
        _take_scenarios(keys)
    if isinstance(keys.get("parameters"), dict):
        _take_parameter_arrays(keys)
    for key, value in list(keys.items()):
        if isinstance(value, os.PathLike):
            files.append(_file(keys.pop(key))._replace(key=key))
        elif key in MATRICES:
            take_sparse(keys, key)
        elif _is_frame(value) and key == "transitions":
            files.append(_rows(keys.pop(key)))
    if isinstance(keys.get("amounts"), dict) and all(map(is_npy, keys["amounts"].values())):
        keys.update({f"amounts.{name}": array for name, array in keys.pop("amounts").items()})
    return {key: dense(value) for key, value in keys.items()}, files


def _overridden(own: Keys, given: Keys) -> Keys:
    """A keyword replaces the model's own key under any of its names."""
    for names in _DISCOUNTS, REWARDS:
        if any(given.get(name) is not None for name in names):
            own = {key: value for key, value in own.items() if key not in names}
    keys = own | given
    for key in _SETTINGS:
        if isinstance(own.get(key), dict) and isinstance(given.get(key), dict):
            keys[key] = own[key] | given[key]
    return keys


def _as_meant(key: str, value: Any) -> Any:
    """The value of a request's or a scenario's key, where the key says how to read it."""
    if type(value) in (float, int, str, np.ndarray, dict):  # the usual, and quick to tell
        return value
    if isinstance(value, Iterator):
        value = list(value)
    if key == "policy_by_stage" and isinstance(value, list | tuple):
        return [_as_meant("policy", stage) for stage in value]
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "iuf":
        return np.where(value.mask, np.nan, value.data) if np.ma.is_masked(value) else value.data
    if not hasattr(value, "iloc"):
        return value
    if key in REWARDS:
        return _rewards(value, "cost" if key.startswith("cost") else "reward")
    if key == "policy" and value.ndim == 2 and not _is_in_order(value):
        return value.to_dict("index")
    if key == "parameters" and value.ndim == 1:
        return value.to_dict()
    return value


def _unpack(model: Any, given: Keys) -> tuple[Keys, list[File]]:
    if model is None:
        return {}, []
    if isinstance(model, str) and "\n" in model:
        return {}, [File("", [model.encode()], "text")]
    if isinstance(model, str | os.PathLike):
        return {}, [_file(model)]
    if isinstance(model, Mapping):
        is_request = all(isinstance(key, str) for key in model)
        return dict(model) if is_request else {"P": model}, []
    if isinstance(model, list | tuple):
        if model and all(isinstance(item, str | os.PathLike) for item in model):
            return {}, list(map(_file, model))
        return {"transitions": model}, []
    if _is_frame(model):
        return {"transitions": model}, []
    if hasattr(model, "unwrapped"):
        return _gymnasium(_unwrapped(model)), []
    if hasattr(model, "s_indices"):
        return _quantecon(model, given), []
    if hasattr(model, "id"):
        return {"model": model.id}, []
    raise TypeError(
        f"mdpd does not know a model of type {type(model).__name__}; give arrays by name, "
        "as in solve(P=P, R=R, gamma=0.9)"
    )


def _take_scenarios(keys: Keys) -> None:
    """They may come by key, each with an entry a scenario, as in {"gamma": [0.5, 0.9]}."""
    given = keys.pop("scenarios")
    if isinstance(given, Mapping) or _is_frame(given):
        columns, given = dict(_scenario_columns((), given)), None
        if len(set(map(len, columns.values()))) > 1:
            counts = (f"{'.'.join(path)} has {len(column)}" for path, column in columns.items())
            raise ValueError(f"the scenarios differ in number: {', '.join(counts)}")
        for path, column in columns.items():
            if (array := _as_array(column)) is not None:
                keys[".".join(("scenarios", *path))] = array
                continue
            given = given or [{} for _ in range(len(column))]
            for scenario, entry in zip(given, column, strict=True):
                for key in path[:-1]:
                    scenario = scenario.setdefault(key, {})
                scenario[path[-1]] = entry
    if isinstance(given, list | tuple):
        given = [
            {key: _as_meant(key, each[key]) for key in each} if isinstance(each, dict) else each
            for each in given
        ]
    keys["scenarios"] = given


def _scenario_columns(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, Mapping) or _is_frame(value):
        for key, inner in value.items():
            yield from _scenario_columns((*path, str(key)), inner)
    elif isinstance(value, str) or not np.iterable(value):
        raise ValueError(f"{'.'.join(path)} needs an entry for each scenario, not {value!r}")
    else:
        yield path, value if type(value) is np.ndarray else list(value)


def _as_array(column: Any) -> NDArray[Any] | None:
    """None where one array would lose an index, a mask, a gap or a difference in size."""
    if is_npy(column):
        return np.asarray(column)
    kinds = set(map(type, column))
    is_mixed = len({issubclass(kind, str) for kind in kinds}) > 1
    if is_mixed or any(hasattr(kind, "iloc") or hasattr(kind, "mask") for kind in kinds):
        return None
    if kinds & {list, tuple, np.ndarray} and not _is_regular(column):
        return None
    array = np.array(list(column))
    return array if is_npy(array) else None


def _is_regular(entries: Any) -> bool:
    try:
        return len(set(map(np.shape, entries))) == 1
    except ValueError:
        return False


def _take_parameter_arrays(keys: Keys) -> None:
    """A large array goes beside the JSON, whose numbers are slow to write."""
    given = keys["parameters"]
    large = [name for name, value in given.items() if is_npy(value) and value.size > MOST_IN_QUERY]
    if large:
        keys.update({f"parameters.{name}": given[name] for name in large})
        keys["parameters"] = {name: given[name] for name in given if name not in large}


def _file(name: str | os.PathLike[str]) -> File:
    path = Path(name).expanduser()
    return File(path.name, [path if path.is_file() else path.read_bytes()])


def _unwrapped(environment: Any) -> Any:
    layer = environment
    while layer is not environment.unwrapped and hasattr(layer, "env"):
        if {kind.__name__ for kind in type(layer).__mro__} & {"RewardWrapper", "ActionWrapper"}:
            raise TypeError(
                f"the table P does not show what {type(layer).__name__} changes; "
                "give env.unwrapped to solve without it, or a table P of your own"
            )
        layer = layer.env
    return environment.unwrapped


def _gymnasium(environment: Any) -> Keys:
    if not hasattr(environment, "P"):
        raise TypeError(f"{type(environment).__name__} has no table P of its transitions")
    start = getattr(environment, "initial_state_distrib", None)
    rows = _numbered_rows(environment.P)
    return ({"P": environment.P} if rows is None else {"transitions": rows}) | {"start": start}


def _numbered_rows(table: Any) -> NDArray[np.float64] | None:
    """The usual table as a matrix of rows, which is quicker to write than JSON. None for any other:
    one with labels, with actions that some states lack, or with outcomes that omit `done`."""
    if type(table) is not dict or list(table) != list(range(len(table))) or not table:
        return None
    if set(map(type, table.values())) != {dict} or set(map(tuple, table.values())) != {
        tuple(range(len(table[0])))
    }:
        return None
    pairs = list(chain.from_iterable(map(dict.values, table.values())))
    try:
        outcomes = list(chain.from_iterable(pairs))
        if set(map(len, outcomes)) != {4} or not all(pairs):
            return None
        cells = struct.pack(f"{4 * len(outcomes)}d", *chain.from_iterable(outcomes))
    except (TypeError, struct.error):
        return None
    chance, target, reward, done = np.frombuffer(cells).reshape(-1, 4).T
    pair = np.arange(len(pairs)).repeat(np.fromiter(map(len, pairs), np.intp))
    return np.array([*np.divmod(pair, len(table[0])), target, chance, reward, done]).T


def _quantecon(model: Any, given: Keys) -> Keys:
    keys = {"R": model.R, "Q": model.Q, "s_indices": model.s_indices, "a_indices": model.a_indices}
    if given.get("criterion") not in ("average", "reach", "total"):
        keys["beta"] = model.beta
    return keys


# ---- pandas


def _is_frame(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 2


def _is_in_order(frame: Any) -> bool:
    """Whether its index only counts the rows."""
    return list(frame.index.names) == [None] and list(frame.index) == list(range(len(frame)))


def _with_named_index(frame: Any) -> Any:
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def _rewards(table: Any, name: str) -> Any:
    """By state; by state and action, from a grid of them; or as rows, where columns have names."""
    if table.ndim == 1 and (table.index.nlevels == 1 or None in table.index.names):
        return table
    if table.ndim == 1:
        table = table.to_frame(name)
    elif table.columns.name or not any(isinstance(column, str) for column in table):
        return {state: row.dropna() for state, row in table.iterrows()}
    return _with_named_index(table)


def _column(series: Any) -> NDArray[Any]:
    """Numbers stay as they are. All else is text, where a missing cell is blank."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    codes, labels = series.factorize()
    return np.array([*map(_cell_text, labels), ""]).take(np.asarray(codes, np.intp))


def _cell_text(label: Any) -> str:
    try:
        return label_text(label)
    except TypeError:  # such as a date
        return str(label)


class _Collector:
    """A file that keeps what is written to it, without copying."""

    def __init__(self) -> None:
        self.contents: list[Content] = []

    def write(self, data: bytes) -> int:
        self.contents.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


def _rows(frame: Any) -> File:
    """An npz file with an array for each column."""
    import zipfile

    file = _Collector()
    with zipfile.ZipFile(file, "w") as archive:
        for name, series in _with_named_index(frame).items():
            column = np.ascontiguousarray(_column(series))
            header, _ = npy(column)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.write(header)  # type: ignore[arg-type]
                member.write(column.view(np.uint8).data)
    return File("", file.contents, "transitions")
