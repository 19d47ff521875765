from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness import ROOT

Array = np.ndarray
EXAMPLES = ROOT / "docs" / "examples"
TOLERANCE = 1e-6  # in every value, for both sides


@dataclass
class Job:
    """Every script returns the numbers wanted. Of those without mdpd, the fastest counts."""

    title: str
    with_mdpd: Callable[[], Array]
    without: dict[str, Callable[[], Array]]
    agreement: float = 2 * TOLERANCE


def iterate(
    backup: Callable[[Array], Array],
    values: Array,
    gamma: float,
    follow: Callable[[Array], Array] = lambda values: values,
) -> Array:
    """Value iteration, stopped and centred by MacQueen's bounds. With `follow`, which evaluates the
    last backup's policy in part or in whole, it is modified policy iteration."""
    reach = gamma / (1 - gamma)
    while True:
        after = backup(values)
        change = after - values
        low, high = change.min(), change.max()
        if reach * (high - low) <= 2 * TOLERANCE:
            return after + reach * (low + high) / 2
        values = follow(after)
