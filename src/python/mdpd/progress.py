"""A progress bar on standard error, as the command draws it."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

WIDTH = 20


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._first_bound = 0.0
        self._drawn = 0  # characters

    def draw(self, progress: dict[str, Any] | None) -> None:
        share, words = self._read(progress or {})
        line = f"[{'#' * int(share * WIDTH):<{WIDTH}}] {math.floor(100 * share):3}%  {words}"
        line += f"  {time.monotonic() - self._began:.1f} s"
        print(f"\r{line:<{self._drawn}}", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def _read(self, progress: dict[str, Any]) -> tuple[float, str]:
        if "scenarios" in progress:
            done, count = progress["scenarios_done"], progress["scenarios"]
            return done / max(count, 1), f"scenario {done} of {count}"
        if "expanded" in progress:
            return progress["expanded"], "expanding the formulas"
        if "iteration" not in progress:
            return 0, "working"
        words = f"iteration {progress['iteration']}"
        bound = progress.get("error_bound")
        if not isinstance(bound, float | int) or bound <= 0:
            return 0, words
        # A bound falls by a steady factor, so the share of its digits won is that of the time.
        first = self._first_bound = max(self._first_bound, bound)
        target = max(progress.get("tolerance") or 0, first * 1e-16)
        share = math.log(first / bound) / math.log(first / target) if first > target else 1
        return min(share, 1), f"{words}  bound {bound:.1e}"

    def erase(self) -> None:
        if self._drawn:
            print(f"\r{'':{self._drawn}}\r", end="", file=sys.stderr, flush=True)
