"""When to start a treatment, within a budget, for each draw of a sensitivity analysis."""

from __future__ import annotations

import mdpd
import numpy as np

from .job import TOLERANCE, Array, Job

YEARS, LEVELS, GAMMA, BUDGET = 40, 10, 0.97, 20.0

PATIENT = f"""
option horizon = {YEARS}
option gamma = {GAMMA}
param efficacy
param progress
param price
state level in 0..{LEVELS - 1}
state treated in 0..1
start level = 0, treated = 0
action treat in treated..1
dies ~ bernoulli(0.002 * (1 + level) * (1 + stage / 10) * (1 - efficacy * treat))
worsens ~ bernoulli(progress * (1 - efficacy * treat))
level' = min(level + worsens, {LEVELS - 1})
treated' = treat
done = dies
measure spent = price * treat + 0.1 * level
reward = 1 - 0.04 * level - 0.01 * treat
"""


def best_at(penalty: Array, draws: Array) -> Array:
    """The life years and the spending of each draw's best policy, where spending is penalised."""
    efficacy, progress, price = draws
    level = np.arange(LEVELS)[:, None]
    relief = np.stack([np.ones_like(efficacy), 1 - efficacy])[:, None]  # [treat][level][draw]
    treat = np.arange(2)[:, None, None]
    spent = price * treat + 0.1 * level
    paid = np.stack([1 - 0.04 * level - 0.01 * treat - penalty * spent, spent])
    worsens, risk = progress * relief, GAMMA * 0.002 * (1 + level) * relief
    values = np.zeros_like(paid)  # [penalised, spent][treated][level][draw]
    for stage in reversed(range(YEARS)):
        values[:, :, :-1] += worsens * (values[:, :, 1:] - values[:, :, :-1])
        values *= GAMMA - (1 + stage / 10) * risk
        values += paid
        np.copyto(values[:, 0], values[:, 1], where=values[0, 1] > values[0, 0])
    penalised, spending = values[:, 0, 0]
    return np.array([penalised + penalty * spending, spending])


def within_budget(draws: Array) -> Array:
    """Cutting planes on the Lagrangian dual, for all the draws at once."""
    rich, poor = (best_at(np.full(draws.shape[1], penalty), draws) for penalty in (0.0, 1e3))
    years, open_ = rich[0].copy(), np.flatnonzero(rich[1] > BUDGET)
    rich, poor = rich[:, open_], poor[:, open_]
    while len(open_):
        penalty = (rich[0] - poor[0]) / (rich[1] - poor[1])
        years[open_] = poor[0] + penalty * (BUDGET - poor[1])
        found = best_at(penalty, draws[:, open_])
        is_over = found[1] > BUDGET
        goes_on = found[0] + penalty * (BUDGET - found[1]) > years[open_] + TOLERANCE
        rich = np.where(is_over, found, rich)[:, goes_on]
        poor = np.where(is_over, poor, found)[:, goes_on]
        open_ = open_[goes_on]
    return years


def treatment(count: int = 1000) -> Job:
    draw = np.random.default_rng(0)
    draws = np.array(
        [draw.beta(20, 30, count), draw.beta(15, 85, count), draw.gamma(25, 0.08, count)]
    )

    def with_mdpd() -> Array:
        scenarios = {"parameters": dict(zip(["efficacy", "progress", "price"], draws, strict=True))}
        budget = [{"measure": "spent", "at_most": BUDGET}]
        answer = mdpd.batch(
            PATIENT, scenarios=scenarios, constraints=budget, at=[], tolerance=TOLERANCE
        )
        return answer.results.start_value

    title = f"Treatment timing with a budget, {count:,} draws"
    return Job(
        title, with_mdpd, {"cutting planes, all draws at once": lambda: within_budget(draws)}
    )
