"""Runs the benchmark suites named as arguments, or all but the slow ones.

A suite is a file in this folder with a function `run()`. What it prints is saved as
build/bench/NAME.md. A suite that sets `SLOW = True` runs only when named, or under `all`.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType
from typing import TextIO

import harness


class Tee(io.StringIO):
    def __init__(self, screen: TextIO) -> None:
        super().__init__()
        self.screen = screen

    def write(self, text: str) -> int:
        self.screen.write(text)
        self.screen.flush()
        return super().write(text)


def suite_names() -> list[str]:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [file.stem for file in files if "\ndef run(" in file.read_text()]


def choose(names: list[str]) -> list[ModuleType]:
    known = suite_names()
    if unknown := set(names) - {*known, "all"}:
        sys.exit(f"no suite named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if names and "all" not in names:
        return [importlib.import_module(name) for name in names]
    suites = [importlib.import_module(name) for name in known]
    return [suite for suite in suites if names or not getattr(suite, "SLOW", False)]


def run_suite(suite: ModuleType) -> bool:
    """A failed suite is reported, and does not keep the others from running."""
    start, report = time.monotonic(), Tee(sys.stdout)
    try:
        with contextlib.redirect_stdout(report):
            suite.run()
    except Exception:
        traceback.print_exc()
        return False
    if report.getvalue():
        harness.report_path(suite.__name__).write_text(report.getvalue())
        print(f"\n({suite.__name__} took {time.monotonic() - start:.0f} s)")
    return True


def main() -> None:
    harness.RESULTS.mkdir(parents=True, exist_ok=True)
    suites = choose(" ".join(sys.argv[1:]).replace(",", " ").split())
    if failed := [suite.__name__ for suite in suites if not run_suite(suite)]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
