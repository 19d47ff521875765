"""Whole jobs, from a model's definition to the numbers wanted: the Python client against the best
script that a skilled user would write without mdpd."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable

import mdpd
import numpy as np

from harness import BINARY, Table, seconds_of, show_ratio, show_seconds, wanted
from whole_jobs import JOBS
from whole_jobs.job import Array

SECONDS_EACH = 1.0


def measure(script: Callable[[], Array]) -> tuple[float, Array]:
    """The best time and the answer. The first run loads and compiles, so there are at least two."""
    began, times = time.perf_counter(), []
    while len(times) < 2 or time.perf_counter() - began < SECONDS_EACH:
        start = time.perf_counter()
        numbers = script()
        times.append(time.perf_counter() - start)
    return min(times), numbers


def run() -> None:
    os.environ["MDPD_BINARY"] = str(BINARY)
    os.environ.pop("MDPD_URL", None)
    starting = seconds_of(lambda: mdpd.solve(P=[[1]], R=[0], gamma=0))
    table = Table("Whole jobs", "Job", "mdpd", "Without", "Ratio", "The script", "Differ by")
    ratios = []
    for job in (make() for make in JOBS if wanted(make.__name__)):
        ours, numbers = measure(job.with_mdpd)
        peers = {name: measure(script) for name, script in job.without.items()}
        gaps = {name: np.abs(theirs - numbers).max() for name, (_, theirs) in peers.items()}
        assert all(gap <= job.agreement for gap in gaps.values()), f"{job.title}: {gaps}"
        best = min(peers, key=lambda name: peers[name][0])
        theirs = peers[best][0]
        ratios.append(theirs / ours)
        times = show_seconds(ours), show_seconds(theirs), show_ratio(ratios[-1])
        table.add(job.title, *times, best, f"{gaps[best]:.0e}")
    table.add("Geometric mean", "", "", show_ratio(statistics.geometric_mean(ratios)), "", "")
    print(f"\nStarting the private server, once, took {show_seconds(starting)}.")
