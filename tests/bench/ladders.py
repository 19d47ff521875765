"""How solve time grows with size and with gamma, and the memory of the largest model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from families.core import garnet, lake, tandem
from families.fields import recipe
from families.model import Model
from harness import NPZ, Table, npz_bytes, serve, show_bytes, show_seconds, wanted
from race.contest import FASTEST, Bar, Entry, contest

SLOW = True
BYTES_A_TRANSITION_BAR = 30


def with_gamma(family: Callable[[float], Model], gamma: float) -> Model:
    return replace(family(0.25), gamma=gamma)


# Named for their transitions. The last is MDPSolver's largest published model: a million states.
SIZES = [
    *(Entry(f"lake_1e{n}", partial(lake, 10**n / 1.7e6)) for n in range(2, 7)),
    *(Entry(f"recipe_1e{n}", partial(recipe, 10**n / 1e7), patient=True) for n in range(4, 7)),
    Entry("recipe_1e7", recipe, tuned_as="recipe"),
    Entry("recipe_1e8", partial(recipe, 10), tuned_as="recipe"),
]
GAMMAS = [
    Entry(f"{family.__name__}_{gamma}", partial(with_gamma, family, gamma))
    for family in (garnet, tandem)
    for gamma in (0.9, 0.99, 0.999, 0.9999, 0.99999)
]


def largest_request() -> None:
    model = recipe(10)
    body, transitions = npz_bytes(**model.request()), model.transitions.nnz
    del model
    with serve() as server:
        reply = server.post("/solve", body, NPZ)
        peak = server.peak_memory()
    each = peak / transitions
    verdict = "met" if each < BYTES_A_TRANSITION_BAR else "MISSED"
    columns = ("Body", "Status", "Whole request", "Peak memory", "Bytes a transition")
    Table("100 million transitions by npz", *columns).add(
        show_bytes(len(body)),
        reply.json()["status"],
        show_seconds(reply.seconds),
        show_bytes(peak),
        f"{each:.1f} (bar {BYTES_A_TRANSITION_BAR}: {verdict})",
    )


def run() -> None:
    contest("Size ladder", SIZES, Bar("QuantEcon"), Bar(FASTEST))
    contest("Gamma ladder", GAMMAS, Bar("QuantEcon"), Bar(FASTEST))
    if wanted("memory"):
        largest_request()
