"""Solve time under total reward, a finite horizon and average reward."""

from families.criteria import AVERAGE, FINITE_HORIZON, TOTAL
from race.contest import FASTEST, Bar, contest, plain, renumbered

GROUPS = {"Total reward": TOTAL, "Finite horizon": FINITE_HORIZON, "Average reward": AVERAGE}


def run() -> None:
    for title, families in GROUPS.items():
        contest(title, plain(families) + renumbered(families), Bar(FASTEST, mean=3))
