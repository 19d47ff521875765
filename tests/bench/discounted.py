"""Solve time on the discounted families, with their states in natural order."""

from families import core, fields
from race.contest import FASTEST, Bar, contest, plain


def run() -> None:
    contest(
        "The seven core families",
        plain(core.FAMILIES, patient=True),
        Bar("QuantEcon", mean=2, each=1),
        Bar("MDPSolver"),
        Bar(FASTEST, mean=6, each=2.5),
    )
    contest(
        "Families from other fields",
        plain([fields.recipe], patient=True) + plain(fields.FAMILIES[1:]),
        Bar("QuantEcon"),
        Bar(FASTEST, mean=5, each=2),
    )
