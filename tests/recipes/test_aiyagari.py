"""Runs docs/aiyagari.md as it is printed, and checks it against QuantEcon."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from harness import ROOT
from quantecon.markov import DiscreteDP
from scipy.stats import norm


def shares_by_quantecon(wealth, shocks, interest, wage):
    cuts = norm.cdf((shocks[1:] + shocks[:-1]) / 2, 0.9 * shocks[:, None], 0.1)
    drift = np.diff(cuts, prepend=0, append=1)
    cash = ((1 + interest) * wealth[:, None] + wage * np.exp(shocks)).ravel()
    state, saved = np.nonzero(cash[:, None] > wealth)
    rows = sp.csr_matrix(sp.kron(sp.identity(wealth.size), drift))
    rows = rows[saved * shocks.size + state % shocks.size]
    best = DiscreteDP(-1 / (cash[state] - wealth[saved]), rows, 0.96, state, saved).solve("pi")
    shares = np.zeros(cash.size)
    shares[shocks.size // 2] = 1
    flow = best.mc.P.T
    for _ in range(20_000):
        shares = flow @ shares
    return shares.reshape(wealth.size, shocks.size)


def test_the_page(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page, made = (ROOT / "docs/aiyagari.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), made)
    assert f"`{capsys.readouterr().out.splitlines()[0]}`" in page

    wealth, shocks, interest = made["wealth"], made["shocks"], made["interest"]
    exact = shares_by_quantecon(wealth, shocks, **made["prices"](interest))
    error = np.abs(made["answer"].reshape("stationary") - exact).sum()
    assert error <= made["answer"].stationary_bound + 1e-9
    assert made["excess_supply"](interest - 1e-5) < 0 < made["excess_supply"](interest + 1e-5)
    assert made["long_run"].start_measures.capital == pytest.approx(made["capital"], abs=1e-4)

    first = shares_by_quantecon(wealth, shocks, **made["prices"](made["rates"][5]))
    assert made["supply"][5] == pytest.approx(first.sum(1) @ wealth, abs=1e-4)
