"""The stationary distribution of a policy's chain, against SciPy's best.

mdpd's time is `timing.solve`, which includes finding the classes and proving the bound. SciPy is
given the matrix in the layout that it wants, a recurrent state to anchor, and the loosest setting
that still ends within 1e-6 of the truth, in the sum of the errors' sizes."""

from __future__ import annotations

import contextlib
import io
import math
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from families import core, fields, held_out
from families.model import Model
from harness import NPZ, Server, Table, npz_bytes, serve, show_seconds, wanted
from race.contest import with_bar

BAR = 3
ACCURACY = 1e-6
PATIENCE_SECONDS = 3.0
MOST_DENSE_STATES = 1500
# A factorisation cannot be stopped, and on these models it fills the matrix.
WIDE, MOST_WIDE_STATES = ("garnet", "sysadmin"), 3000
NPZ_BOTH_WAYS = {"Content-Type": NPZ, "Accept": NPZ}

MODELS: dict[str, Callable[[], Model]] = {
    "small_savings": partial(core.savings, 0.005),
    "small_tandem": partial(core.tandem, 0.01),
    "small_garnet": partial(core.garnet, 0.002),
    "small_inventory": partial(core.inventory, 0.1),
    "savings": core.savings,
    "tandem": core.tandem,
    "garnet": core.garnet,
    "maintenance": fields.maintenance,
    "battery": held_out.battery,
    "sysadmin": held_out.sysadmin,
    "seasonal": fields.seasonal,
}

Method = Callable[[float], np.ndarray]  # given a deadline


def post(server: Server, **request: object) -> dict[str, np.ndarray]:
    reply = server.request("POST", "/solve", npz_bytes(**request), NPZ_BOTH_WAYS)
    if reply.status != 200:
        raise RuntimeError(reply.body[:500])
    return dict(np.load(io.BytesIO(reply.body)))


def best_chain(server: Server, model: Model) -> sp.csr_matrix:
    policy = post(server, **model.request())["policy"]
    return model.transitions[np.flatnonzero(model.action == policy[model.state])]


def with_mdpd(server: Server, chain: sp.csr_matrix) -> tuple[float, np.ndarray]:
    n = chain.shape[0]
    pairs = {"s_indices": np.arange(n), "a_indices": np.zeros(n, int), "rewards": np.zeros(n)}
    rows = {"indptr": chain.indptr, "indices": chain.indices, "data": chain.data}
    request = {**pairs, **rows, "gamma": 0, "include": "stationary", "start": np.full(n, 1 / n)}
    answers = [post(server, **request) for _ in range(15 if n < 5000 else 3)]
    if answers[0]["status"] != "optimal" or answers[0]["stationary_bound"] > ACCURACY:
        raise RuntimeError(f"{answers[0]['status']}, within {answers[0]['stationary_bound']}")
    return min(float(answer["timing.solve"]) for answer in answers), answers[0]["stationary"]


def check_time(deadline: float, *_: object) -> None:
    if time.perf_counter() > deadline:
        raise TimeoutError


class Peer:
    def __init__(self, chain: sp.csr_matrix, truth: np.ndarray) -> None:
        self.flow, self.truth, self.n = sp.csr_matrix(chain.T), truth, chain.shape[0]
        self.anchor = int(truth.argmax())
        self.unit = np.zeros(self.n)
        self.unit[self.anchor] = 1
        # The anchor's own equation says that its share is 1.
        self.system = sp.csr_matrix(sp.identity(self.n) - sp.diags(1 - self.unit) @ self.flow)
        self.columns = self.system.tocsc()

    def is_accurate(self, shares: np.ndarray) -> bool:
        return bool(np.abs(shares / shares.sum() - self.truth).sum() <= ACCURACY)

    def multiply(self, times: int, _deadline: float) -> np.ndarray:
        shares = np.full(self.n, 1 / self.n)
        for _ in range(times):
            shares = self.flow @ shares
        return shares

    def products_needed(self, deadline: float) -> int:
        shares, times = self.multiply(0, deadline), 0
        while not self.is_accurate(shares) and time.perf_counter() < deadline:
            shares, times = self.flow @ shares, times + 1
        return times

    def factor(self, order: str, _deadline: float) -> np.ndarray:
        options = {"SymmetricMode": True}  # the diagonal dominates, so it needs no pivoting
        return sla.splu(self.columns, order, diag_pivot_thresh=0, options=options).solve(self.unit)

    def krylov(self, name: str, tolerance: float, deadline: float) -> np.ndarray:
        solver = sla.bicgstab if "BiCGSTAB" in name else sla.lgmres
        inverse = None
        if "ILU" in name:
            factors = sla.spilu(self.columns, 1e-2, 3, permc_spec="NATURAL", diag_pivot_thresh=0)
            inverse = sla.LinearOperator(self.system.shape, factors.solve, dtype=float)
        stop = partial(check_time, deadline)
        guess = np.ones(self.n)
        return solver(self.system, self.unit, guess, rtol=tolerance, M=inverse, callback=stop)[0]

    def arnoldi(self, tolerance: float, deadline: float) -> np.ndarray:
        def product(shares: np.ndarray) -> np.ndarray:
            check_time(deadline)
            return self.flow @ shares

        operator = sla.LinearOperator(self.flow.shape, product, dtype=float)
        return sla.eigs(operator, 1, which="LR", v0=np.ones(self.n), tol=tolerance)[1][:, 0].real

    def methods(
        self, is_wide: bool, seconds_left: Callable[[], float]
    ) -> Iterator[tuple[str, list[Method]]]:
        """Each with its settings, from the quickest to the most accurate."""
        tolerances = [10.0**-digits for digits in range(4, 14)]
        if self.n <= MOST_DENSE_STATES:
            dense = self.system.toarray()
            yield "dense LU", [lambda _: scipy.linalg.lapack.dgesv(dense, self.unit)[2]]
        if not is_wide:
            for order in ("MMD_AT_PLUS_A", "COLAMD", "NATURAL")[: 2 + (self.n <= 10_000)]:
                yield f"sparse LU, {order}", [partial(self.factor, order)]
        times = self.products_needed(time.perf_counter() + 3 * seconds_left())
        yield "power method", [partial(self.multiply, times)]
        for name in ("BiCGSTAB", "LGMRES", *(() if is_wide else ("BiCGSTAB with ILU",))):
            yield name, [partial(self.krylov, name, tolerance) for tolerance in tolerances]
        yield "ARPACK", [partial(self.arnoldi, tolerance) for tolerance in tolerances]

    def seconds(self, settings: list[Method], limit: float) -> float:
        def attempt(method: Method) -> float:
            began = time.perf_counter()
            shares = method(began + limit)
            spent = time.perf_counter() - began
            return spent if self.is_accurate(shares) else math.inf

        with contextlib.suppress(TimeoutError, RuntimeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for method in settings:
                if (first := attempt(method)) < math.inf:
                    repeats = 14 if first < 0.01 else 2 if first < limit else 0
                    return min([first, *(attempt(method) for _ in range(repeats))])
        return math.inf

    def best(self, is_wide: bool) -> tuple[float, str]:
        best = (PATIENCE_SECONDS, "")
        for name, settings in self.methods(is_wide, lambda: best[0]):  # noqa: B023
            best = min(best, (self.seconds(settings, 1.5 * best[0] + 0.002), name))
        return best


def race(server: Server, name: str, table: Table) -> None:
    chain = best_chain(server, MODELS[name]())
    ours, shares = with_mdpd(server, chain)
    n = chain.shape[0]
    theirs, method = Peer(chain, shares).best(name in WIDE and n > MOST_WIDE_STATES)
    over = "" if method else "over "
    table.add(
        name,
        f"{n:,}",
        f"{np.count_nonzero(shares):,}",
        show_seconds(ours),
        over + show_seconds(theirs) + (f" ({method})" if method else ""),
        over + with_bar(theirs / ours, BAR),
    )


def run() -> None:
    columns = "Model", "States", "With a share", "mdpd", "SciPy's best", "Ratio"
    table = Table("The stationary distribution", *columns)
    with serve() as server:
        for name in filter(wanted, MODELS):
            race(server, name, table)
