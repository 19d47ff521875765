"""SciPy's sparse matrices, as the pairs form."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .body import is_stack

REWARDS = "rewards", "R", "costs", "cost"
# Each with the key that takes its entries in the pairs form.
MATRICES = dict(P="data", Q="data", transition_probabilities="data", upper="upper", rates="rates")
_BESIDE_MATRIX = *REWARDS, "lower", "durations", "reward_rates", "cost_rates"
_BY_STAGE = "rewards_by_stage", "costs_by_stage"


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def _is_by_action(value: Any) -> bool:
    """Whether it is a sparse matrix for each action, as pymdptoolbox has them."""
    is_list = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    return is_list and len(value) > 0 and _is_sparse(value[0])


def take_sparse(keys: dict[str, Any], key: str) -> None:
    """Turns a sparse matrix of moves into the pairs form."""
    by_action = _is_by_action(keys[key])
    if not (by_action or _is_sparse(keys[key])):
        return
    matrix = _stacked(keys.pop(key)) if by_action else keys.pop(key).tocsr()
    n_pairs, n_states = matrix.shape
    if matrix.nnz == n_pairs and np.diff(matrix.indptr).min(initial=1) == 0:
        matrix = _with_zero_entry(matrix)
    keys.update(indptr=matrix.indptr, indices=matrix.indices, n_states=n_states)
    keys[MATRICES[key]] = matrix.data
    is_product = keys.get("s_indices") is None
    if is_product and n_pairs % n_states:
        raise ValueError(f"{key} has {n_pairs} rows for {n_states} states, so give s_indices")
    if is_product:
        order = "action-state-next" if by_action else "state-action-next"
        if (layout := keys.pop("layout", None)) not in (None, order):
            raise ValueError(f"the rows of {key} go as {order}, so leave out the layout {layout}")
        pairs, n_actions = np.arange(n_pairs, dtype=np.int32), n_pairs // n_states
        keys["s_indices"], keys["a_indices"] = (
            np.divmod(pairs, n_states)[::-1] if by_action else np.divmod(pairs, n_actions)
        )

    def listed(name: str, given: Any) -> Any:
        if _is_by_action(given) or np.ndim(given) == 3:
            given = _stacked(given)
        if np.shape(given) == matrix.shape:
            return _by_entry(name, given, matrix)
        if is_product:
            return _by_pair(name, given, n_states, keys["s_indices"], keys["a_indices"])
        return given

    for name, given in list(keys.items()):
        if name in _BESIDE_MATRIX and given is not None:
            keys[name] = listed(name, given)
        elif name in _BY_STAGE and given is not None:
            keys[name] = [listed(name, each) for each in given]
        elif name == "amounts" and isinstance(given, dict):
            keys[name] = {measure: listed(measure, each) for measure, each in given.items()}


def _stacked(matrices: Any) -> Any:
    import scipy.sparse

    return scipy.sparse.vstack(list(map(scipy.sparse.csr_matrix, matrices)), format="csr")


def _with_zero_entry(matrix: Any) -> Any:
    """The server tells a list by entry from one by pair only by its length."""
    ends = np.append(matrix.indptr[:-1], matrix.nnz + 1)
    entries = np.append(matrix.data, 0), np.append(matrix.indices, 0), ends
    return type(matrix)(entries, shape=matrix.shape)


def _by_entry(name: str, given: Any, matrix: Any) -> NDArray[Any]:
    given = given.tocsr() if _is_sparse(given) else np.asarray(given)
    if name == "lower" and (given > matrix).sum():  # an entry that `upper` lacks would be lost
        raise ValueError("lower must nowhere be above upper")
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    return np.asarray(given[rows, matrix.indices]).ravel()


def _by_pair(name: str, given: Any, n_states: int, states: Any, actions: Any) -> Any:
    given, n_pairs = np.asarray(dense(given)), len(states)
    if given.shape == (n_states, n_pairs // n_states):
        return given[states, actions]
    if given.shape not in ((n_states,), (n_pairs,)):
        raise ValueError(f"{name} has the shape {given.shape}, but there are {n_states} states")
    return given[states] if len(given) == n_states else given


def dense(value: Any) -> Any:
    """One array, where the value is a sparse matrix or a list of like arrays."""
    if _is_sparse(value):
        return value.toarray()
    if isinstance(value, list | tuple) and value and type(value[0]) in (np.ndarray, np.matrix):
        is_regular = len(set(map(np.shape, value))) == 1
        return np.array(value) if is_regular and not is_stack(value) else value
    return np.asarray(value) if isinstance(value, np.matrix) else value
