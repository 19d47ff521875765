"""An answer by state: as a grid of the variables, as a DataFrame, and as a notebook shows it."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .answer import Answer

Columns = dict[str, Any]

# A member's length cannot show that it is by state, since any list may happen to be as long.
_BY_STATE = "gain", "regret", "optimal_values", "optimal_gain", "occupancy", "stationary"
_BY_ACTION = {"q_values": "q", "policy_probabilities": "probability"}
_BY_STAGE = {"values_by_stage": "value", "distribution_by_stage": "distribution"}
SHOWN_ROWS = 10
SHOWN_ITEMS = 4  # of an array among the members


def _variables(answer: Answer, kind: str) -> dict[str, NDArray[Any]]:
    found = dict(answer.get(f"{kind}_variables", {}))
    if not answer._items:
        return found
    # A batch pads each variable's values to the longest list, and has the variables of all results.
    own = {
        key: row[row != "" if row.dtype.kind == "U" else row == row] for key, row in found.items()
    }
    return {key: _unpadded(row) for key, row in own.items() if len(row)}


def _unpadded(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers, which the NaN of the padding had made floats."""
    is_whole = values.dtype.kind == "f" and np.all((np.abs(values) < 2**53) & (values % 1 == 0))
    return values.astype(np.int64) if is_whole else values


def _typed(labels: NDArray[Any], like: NDArray[Any]) -> NDArray[Any]:
    """A variable's labels in its own type, which they lose beside other variables."""
    if labels.dtype.kind == "U" and like.dtype.kind != "U":
        labels = np.where(labels == "", "nan", labels).astype(float)
    is_whole = labels.dtype.kind == "f" and like.dtype.kind == "i" and not np.isnan(labels).any()
    return labels.astype(like.dtype) if is_whole else labels


def _label_columns(labels: NDArray[Any], variables: Columns, name: str) -> Columns:
    if not variables:
        return {name: labels}
    parts = labels.reshape(len(labels), len(variables)).T
    return {key: _typed(part, variables[key]) for key, part in zip(variables, parts, strict=True)}


def _own_rows(answer: Answer) -> slice:
    """A batch pads a result that has fewer states than another, or none because it failed."""
    if "values" not in answer:  # a corner of a frontier
        return slice(min(len(answer.policy), int(answer.n_states)))
    values = answer.values
    return slice(np.count_nonzero(~np.isnan(values)) if answer._items else len(values))


def _lists_states(answer: Answer) -> bool:
    """In a batch, a result may have a blank list because another has one."""
    if "states" not in answer or not answer._items or not len(answer.states):
        return "states" in answer
    first = answer.states[0]
    return not np.all(first == "" if first.dtype.kind == "U" else np.isnan(first))


def _state_columns(answer: Answer, rows: slice) -> Columns:
    variables = _variables(answer, "state")
    if _lists_states(answer):
        return _label_columns(answer.states[rows], variables, "state")
    states = np.arange(rows.stop)
    if not variables:
        return {"state": states}
    places = np.unravel_index(states, tuple(map(len, variables.values())))
    return {key: variables[key][place] for key, place in zip(variables, places, strict=True)}


def _action_columns(answer: Answer, policy: NDArray[Any]) -> Columns:
    return _label_columns(policy, _variables(answer, "action"), "action")


def _action_names(answer: Answer, count: int) -> list[str]:
    labels = answer.get("actions", np.arange(count)).reshape(count, -1)
    variables = _variables(answer, "action")
    if "actions" not in answer and variables:
        labels = np.stack(np.meshgrid(*variables.values(), indexing="ij"), -1).reshape(count, -1)
    return [",".join(map(str, label)) for label in labels]


def _by_action_columns(answer: Answer, stem: str, table: NDArray[Any]) -> Columns:
    names = _action_names(answer, table.shape[1])
    return {f"{stem}_{name}": column for name, column in zip(names, table.T, strict=True)}


def _joined(first: Columns, second: Columns, prefix: str) -> Columns:
    """Both, with a prefix on those names of the first that the second has too."""
    return {prefix + key if key in second else key: first[key] for key in first} | second


def _with_labels(states: Columns, actions: Columns, others: Columns) -> Columns:
    values = {key: others.pop(key) for key in ["value"] if key in others}
    return _joined(states, values | _joined(actions, values | others, "action."), "state.")


def _columns(answer: Answer, most: int | None = None) -> Columns:
    rows = slice(len(range(_own_rows(answer).stop)[:most]))
    others = {"value": answer.values[rows]} if "values" in answer else {}
    others |= {key: answer[key][rows] for key in _BY_STATE if key in answer}
    for key, measure in dict(answer.get("measures", {})).items():
        others[f"measures.{key}"] = measure[rows]
    for key, stem in _BY_ACTION.items():
        if key in answer and answer[key].ndim == 2:
            others |= _by_action_columns(answer, stem, answer[key][rows])
    actions = _action_columns(answer, answer.policy[rows]) if "policy" in answer else {}
    return _with_labels(_state_columns(answer, rows), actions, others)


def _columns_by_stage(answer: Answer) -> Columns:
    rows, policy = _own_rows(answer), answer.get("policy_by_stage")
    horizon = answer.get("horizon", 0 if policy is None else len(policy))
    if not horizon > 0:
        raise ValueError("the answer has no stages")
    found = {name: answer[key][:, rows] for key, name in _BY_STAGE.items() if key in answer}
    solved = len(policy) if policy is not None else min(map(len, found.values()), default=1) - 1
    count = int(min(solved, horizon))  # a stopped run has only the last stages
    stages = np.arange(horizon - count, horizon, dtype=int).repeat(rows.stop)
    states = {key: np.tile(part, count) for key, part in _state_columns(answer, rows).items()}
    actions = (
        {} if policy is None else _action_columns(answer, np.concatenate(policy[:count, rows]))
    )
    others = {name: member[:count].ravel() for name, member in found.items()}
    for key, stem in _BY_ACTION.items():
        if f"{key}_by_stage" in answer:
            table = np.concatenate(answer[f"{key}_by_stage"][:count, rows])
            others |= _by_action_columns(answer, stem, table)
    return {"stage": stages} | _with_labels(states, actions, others)


def _has_states(answer: Answer) -> bool:
    if "price" in answer:  # corners of a frontier
        return np.ndim(answer.price) == 0 and not np.isnan(answer.price) and len(answer.policy) > 0
    values = answer.get("values")
    return np.ndim(values) == 1 and len(values) > 0 and not np.isnan(values[0])


def _single_members(answer: Answer, rank: int) -> Columns:
    """Those that are one number or name: of the answer, or with rank 1 of each of its items."""
    members = dict(answer)
    if np.ndim(prices := members.get("shadow_prices", 0)) == rank + 1:
        members |= {f"shadow_prices.{i}": price for i, price in enumerate(np.transpose(prices))}
    return {key: member for key, member in members.items() if np.ndim(member) == rank}


def _item_columns(items: Answer) -> Columns:
    columns = _single_members(items, 1)
    given = {key: columns.pop(key) for key in list(columns) if key.startswith("scenario.")}
    short = {key.removeprefix("scenario.").removeprefix("parameters."): key for key in given}
    taken = columns.keys() | {"state", "value", "action", "stage", "scenario"}
    return {
        key.removeprefix("scenario.") if name in taken else name: given[key]
        for name, key in short.items()
    } | columns


def to_frame(pandas: Any, answer: Answer, by_stage: bool) -> Any:
    if "results" in answer and answer._count() is None:
        answer = answer.results
    if answer._count() is None:
        if not _has_states(answer):
            return pandas.DataFrame([_single_members(answer, 0)])
        return pandas.DataFrame(_columns_by_stage(answer) if by_stage else _columns(answer))
    items = _item_columns(answer)
    is_nested = "results" in answer  # a batch of sweeps or frontiers
    if not (is_nested or ((by_stage or "values" in answer) and any(map(_has_states, answer)))):
        frame = pandas.DataFrame(items)
        return frame.dropna(subset=["price"]) if "price" in answer else frame  # a batch pads them
    # What tells the items apart: a scenario's own settings, a sweep's gamma or a corner's price.
    settings = dict(answer.get("scenario", {}))
    telling = list(items)[: len(settings)] if settings else items.keys() & {"gamma", "price"}
    frames = []
    for number, item in enumerate(answer):
        if is_nested and not item.get("detail"):  # which one that failed has
            columns = dict(to_frame(pandas, item, by_stage))
        elif _has_states(item):
            columns = _columns_by_stage(item) if by_stage else _columns(item)
        else:
            continue
        lead = {"scenario": number} if settings else {}
        lead |= {key: items[key][number] for key in telling}
        frames.append(pandas.DataFrame(_joined(lead, columns, "scenario.")))
    return pandas.concat(frames, ignore_index=True)


def reshape(answer: Answer, member: str) -> NDArray[Any]:
    if member not in answer and "results" in answer:
        answer = answer.results
    if answer._count() is not None:
        return _stacked([None if item.get("detail") else reshape(item, member) for item in answer])
    variables, array = _variables(answer, "state"), answer[member]
    if not isinstance(array, np.ndarray):
        raise ValueError(f'{member} is not by state; give a name such as "policy" or "measures.X"')
    if not variables:
        raise ValueError("the model has no state variables")
    axis, sizes = int(member.endswith("_by_stage")), tuple(map(len, variables.values()))
    shape = *array.shape[:axis], *sizes, *array.shape[axis + 1 :]
    array = array[(slice(None),) * axis + (_own_rows(answer),)]
    if not _lists_states(answer):
        return np.reshape(array, shape)
    places = []
    for key, labels in _state_columns(answer, _own_rows(answer)).items():
        order = np.argsort(variables[key])
        places.append(order[np.searchsorted(variables[key], labels, sorter=order)])
    grid = _blank(shape, array)
    grid[(slice(None),) * axis + tuple(places)] = array
    return grid


def _blank(shape: tuple[int, ...], like: NDArray[Any]) -> NDArray[Any]:
    return np.full(shape, "", like.dtype) if like.dtype.kind == "U" else np.full(shape, np.nan)


def _stacked(grids: list[NDArray[Any] | None]) -> NDArray[Any]:
    """A scenario that failed has None."""
    first = next((grid for grid in grids if grid is not None), None)
    if first is None:
        raise ValueError("the answer has no result that succeeded")
    return np.stack([_blank(first.shape, first) if grid is None else grid for grid in grids])


# ---- Showing


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim == 1 and len(value) <= SHOWN_ITEMS:
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, np.ndarray):
        return f"array of shape {value.shape}"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def _outline(answer: Answer) -> tuple[dict[str, str], list[list[str]]]:
    """Each member in a few words, and the first rows of the table by state."""
    members = {}
    for key in answer._heads() if not answer._prefix else answer.keys():
        member = answer[key]
        if not isinstance(member, type(answer)):
            members[key] = _show(member)
        elif items := (not key.endswith("_variables") and key != "measures") and member._count():
            members[key] = f"{items} items"
        else:
            within = dict(member).items()
            members[key] = ", ".join(k if np.ndim(v) else f"{k} {_show(v)}" for k, v in within)
    if _has_states(answer):
        columns, count = _columns(answer, SHOWN_ROWS), _own_rows(answer).stop
    elif "trade_off" in answer:
        corners = _item_columns(answer.results)
        columns, count = {key: corners[key][:SHOWN_ROWS] for key in corners}, len(answer.results)
    else:
        return members, []
    rows = [list(columns), *(list(map(_show, row)) for row in zip(*columns.values(), strict=True))]
    if count > SHOWN_ROWS:
        rows.append(["..."] * len(columns))
    return members, rows


def as_text(answer: Answer) -> str:
    members, rows = _outline(answer)
    width = max(map(len, members), default=0)
    lines = [f"{key:>{width}}: {text}" for key, text in members.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    return "\n".join([*lines, "", *table] if table else lines)


def as_html(answer: Answer) -> str:
    members, rows = _outline(answer)

    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    leading = [key for key in ("status", "start_value", "error_bound", "mean") if key in members]
    summary = ", ".join(f"{key} {members[key]}" for key in leading) or "members"
    listed = "".join(row("td", [key, text]) for key, text in members.items())
    table = "".join(row("td" if i else "th", cells) for i, cells in enumerate(rows))
    return (
        f"<details{'' if rows else ' open'}><summary>{escape(summary)}</summary>"
        f"<table>{listed}</table></details><table>{table}</table>"
    )
