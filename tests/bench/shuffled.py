"""Solve time on the discounted families, with their states numbered at random."""

from families import core, fields
from race.contest import FASTEST, Bar, contest, renumbered


def run() -> None:
    entries = renumbered(core.FAMILIES + fields.FAMILIES)
    contest("Shuffled states", entries, Bar("QuantEcon"), Bar(FASTEST, mean=5, each=2))
