"""An equilibrium over prices, and an estimation: both solve one model again and again."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import mdpd
import numpy as np
import scipy.sparse as sp
from scipy import optimize, special, stats
from scipy.linalg.lapack import dgesv, dtbtrs
from scipy.sparse.linalg import splu

from .job import EXAMPLES, TOLERANCE, Array, Job, iterate


def aiyagari(points: int = 200, levels: int = 7) -> Job:
    """The households' capital in the long run, at each interest rate and its wage."""
    rates = np.linspace(0.005, 0.035, 20)
    wages = 0.67 * (0.33 / (rates + 0.05)) ** (0.33 / 0.67)
    assets, shocks = np.linspace(0, 20, points), np.linspace(-0.6, 0.6, levels)

    def with_mdpd() -> Array:
        answer = mdpd.batch(
            EXAMPLES / "savings.mdpd",
            parameters={"points": points, "levels": levels},
            scenarios={"parameters": {"interest": rates, "wage": wages}},
            include="stationary",
            tolerance=TOLERANCE,
        )
        return answer.results.stationary @ assets.repeat(levels)

    def stationary(saved: Array, drift: Array) -> Array:
        """Solves for all states but the poorest, which is recurrent."""
        n = saved.size
        targets = saved.reshape(n, 1) * levels + np.arange(levels)
        entries = np.tile(drift.ravel(), points), targets.ravel(), np.arange(n + 1) * levels
        flow = sp.csc_array(entries, (n, n))
        system = sp.eye_array(n - 1, format="csc") - flow[1:, 1:]
        shares = np.append(1, splu(system, "NATURAL").solve(flow[1:, [0]].toarray()))
        return shares / shares.sum()

    def by_hand(sweeps: int) -> Array:
        cuts = stats.norm.cdf((shocks[1:] + shocks[:-1]) / 2, 0.9 * shocks[:, None], 0.1)
        drift = np.diff(cuts, prepend=0, append=1)
        values, capital, level = np.zeros((points, levels)), [], np.arange(levels)
        utility, worth = np.empty((2, points, levels, points))
        saved, ahead = np.zeros((points, levels), np.intp), 0.96 * drift.T

        def backup(values: Array) -> Array:
            np.add(utility, (values @ ahead).T.copy(), out=worth).argmax(2, out=saved)
            return np.take_along_axis(worth, saved[..., None], 2)[..., 0]

        def follow(values: Array) -> Array:
            reward = np.take_along_axis(utility, saved[..., None], 2)[..., 0]
            target = saved * levels + level
            for _ in range(sweeps):
                values = reward + (values @ ahead).take(target)
            return values

        for rate, wage in zip(rates, wages, strict=True):
            cash = (1 + rate) * assets[:, None] + wage * np.exp(shocks)
            consumed = np.subtract(cash[..., None], assets, out=utility)
            with np.errstate(divide="ignore"):
                np.divide(-1, np.maximum(consumed, 0, out=utility), out=utility)
            values = iterate(backup, values, 0.96, follow)
            capital.append(stationary(saved, drift) @ assets.repeat(levels))
        return np.array(capital)

    name = "factored modified policy iteration, warm; sparse LU"
    scripts = {f"{name} ({sweeps} sweeps)": partial(by_hand, sweeps) for sweeps in (25, 50, 100)}
    return Job(f"Aiyagari's capital at 20 prices, {points * levels:,} states", with_mdpd, scripts)


BUS = """
option gamma = 0.9999
param top
param replacing
param upkeep
param chances
state mileage in 0..top
action replace in 0..1
now = 0 if replace else mileage
driven ~ categorical(chances)
mileage' = min(now + driven, top)
reward = -replacing * replace - 0.001 * upkeep * now
"""


def bus_engines(n: int = 175, beta: float = 0.9999) -> Job:
    """Rust's model of replacing engines, by maximum likelihood, with one optimiser for both."""
    chances, mileage = np.array([0.0937, 0.4475, 0.4459, 0.0127, 0.0002]), np.arange(n)
    moves = np.zeros((n, n))
    for driven, chance in enumerate(chances):
        moves[mileage, np.minimum(mileage + driven, n - 1)] += chance
    bands = np.array([np.pad(moves.diagonal(k), (k, 0)) for k in reversed(range(len(chances)))])
    band_rows = np.maximum(mileage - np.arange(len(chances))[::-1, None], 0)

    def dense_step(keep: Array, residual: Array) -> Array:
        jacobian = np.eye(n) - beta * (keep[:, None] * moves + np.outer(1 - keep, moves[0]))
        return dgesv(jacobian, residual, overwrite_a=True)[2]

    def banded_step(keep: Array, residual: Array) -> Array:
        """Keeping makes a triangular band, and replacing a term of rank one (Sherman-Morrison)."""
        triangle = -beta * bands * keep[band_rows]
        triangle[-1] += 1
        step, lift = dtbtrs(triangle, np.array([residual, beta * (1 - keep)]).T)[0].T
        return step + lift * (moves[0] @ step) / (1 - moves[0] @ lift)

    def newton(step: Callable[[Array, Array], Array]) -> Callable[[float, float], Array]:
        values = np.zeros(n)

        def chance_of_keeping(replacing: float, upkeep: float) -> Array:
            running = 0.001 * upkeep * mileage
            while True:
                kept = beta * (moves @ values) - running
                replaced = kept[0] - replacing
                residual, keep = (
                    np.logaddexp(kept, replaced) - values,
                    special.expit(kept - replaced),
                )
                if beta / (1 - beta) * (residual.max() - residual.min()) <= 2 * TOLERANCE:
                    return keep
                values[:] += step(keep, residual)

        return chance_of_keeping

    draw = np.random.default_rng(0)
    seen = draw.poisson(120 * np.exp(-mileage / 60))
    kept = draw.binomial(seen, newton(dense_step)(11.7, 2.45))

    def estimate(chance_of_keeping: Callable[[float, float], Array]) -> Array:
        def surprise(guess: Array) -> float:
            keep = chance_of_keeping(*guess)
            return -(kept @ np.log(keep) + (seen - kept) @ np.log1p(-keep))

        return optimize.minimize(surprise, [5, 1], method="Nelder-Mead").x

    def with_mdpd() -> Array:
        values = None

        def chance_of_keeping(replacing: float, upkeep: float) -> Array:
            nonlocal values
            given = {"top": n - 1, "replacing": replacing, "upkeep": upkeep, "chances": chances}
            answer = mdpd.solve(
                BUS, parameters=given, temperature=1, initial_values=values, tolerance=TOLERANCE
            )
            values = answer.values
            return answer.policy_probabilities[:, 0]

        return estimate(chance_of_keeping)

    scripts = {
        "Newton's method, warm, dense": lambda: estimate(newton(dense_step)),
        "Newton's method, warm, banded": lambda: estimate(newton(banded_step)),
    }
    # The optimiser's own tolerance is 1e-4.
    return Job(f"Estimating Rust's bus model, {n} states", with_mdpd, scripts, agreement=1e-3)
