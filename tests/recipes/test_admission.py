"""Runs docs/admission.md as it is printed, and checks it against every pair of thresholds."""

import itertools
import re

import numpy as np
import pytest
from harness import ROOT

CALLERS = np.arange(21)


def birth_and_death(limits, casual_calls=3):
    """The gain and the stationary distribution, by detailed balance."""
    contract, casual = 2 * (limits[0] > CALLERS), casual_calls * (limits[1] > CALLERS)
    ratios = (contract + casual)[:-1] / (1.5 * np.minimum(CALLERS[1:], 3))
    shares = np.cumprod([1, *ratios])
    shares /= shares.sum()
    return shares @ (12 * contract + 4 * casual - 2 * CALLERS), shares


def best_limits(casual_calls):
    every = itertools.product(CALLERS, CALLERS)
    return max(every, key=lambda limits: birth_and_death(limits, casual_calls)[0])


def test_the_page(capsys):
    page, made = (ROOT / "docs/admission.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), made)
    assert capsys.readouterr().out.splitlines() == re.findall(r"This prints `(.*?)`", page)

    best, limits = made["best"], best_limits(3)
    gain, shares = birth_and_death(limits)
    assert (made["contract_limit"], made["casual_limit"]) == limits
    assert best.start_value == pytest.approx(gain, abs=best.error_bound + 1e-12)
    assert np.abs(best.stationary - shares).sum() <= best.stationary_bound + 1e-12
    assert made["mean"] == pytest.approx(shares @ CALLERS, abs=1e-6)
    assert made["refused"] == pytest.approx(3 * shares[limits[1] :].sum(), abs=1e-6)
    assert made["everyone"].start_value == pytest.approx(birth_and_death((20, 20))[0], abs=1e-6)
    assert made["runs"].mean == pytest.approx(gain, abs=5 * made["runs"].standard_error)
    assert made["limits"] == [best_limits(load)[1] for load in made["loads"]]
