"""mdpax on its own perishable problem, from the definition to the values."""

from __future__ import annotations

import time

import numpy as np
from mdpax.problems import DeMoorSingleProductPerishable
from mdpax.solvers import ValueIteration

import harness
from factored import TOLERANCE, time_ours

LIFE, LEAD = 4, 2


def main() -> None:
    ours, answer, _ = time_ours("perishable", {"life": LIFE, "lead": LEAD})
    start = time.perf_counter()
    problem = DeMoorSingleProductPerishable(max_useful_life=LIFE, lead_time=LEAD)
    # It stops by the span, so its values are within half its epsilon, but for a constant.
    solver = ValueIteration(problem, gamma=0.99, epsilon=2 * TOLERANCE, verbose=0)
    values = np.asarray(solver.solve(max_iterations=10_000).values)
    theirs = time.perf_counter() - start
    if not np.ptp(values + answer["values"]) <= 4 * TOLERANCE:
        raise RuntimeError(f"the values differ by a span of {np.ptp(values + answer['values'])}")
    table = harness.Table("Against mdpax", "States", "mdpd", "mdpax", "Ratio", "Target")
    times = map(harness.show_seconds, (ours, theirs))
    table.add(f"{values.size:,}", *times, harness.show_ratio(theirs / ours), "100x")


if __name__ == "__main__":
    main()
