"""Solve time on the families that the solver is not tuned on."""

from families.held_out import FAMILIES
from race.contest import FASTEST, Bar, contest, plain, renumbered


def run() -> None:
    entries = plain(FAMILIES) + renumbered(FAMILIES)
    contest("Held-out families", entries, Bar("QuantEcon"), Bar(FASTEST, mean=5, each=2))
