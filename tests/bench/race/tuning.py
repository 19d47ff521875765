"""Searches for each peer's fastest right setting. winners.json keeps what was found."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path

from families.model import Model

from .peers import PEERS, MDPSolver, Peer, QuantEcon, Setting
from .reference import Reference
from .trial import Trial, attempt

WINNERS = Path(__file__).with_name("winners.json")

# A tolerance of twice the checked one is what most stopping rules need. A wrong answer is tried
# again with the next.
SLACKS = (2, 1, 0.1, 0.001)
PATIENCE_SECONDS = 20.0
HOPELESS = 2  # times the fastest peer so far
NOISE = 1.1
STARTUP_SECONDS = 0.01

# For each peer, its best setting or the reason why it has none.
Winners = dict[str, Setting | str]


@dataclass
class Search:
    peer: Peer
    reference: Reference
    limit: float
    best: Setting | None = None
    seconds: float = math.inf
    failure: str = ""

    def finish(self) -> Search:
        for series in self.peer.series():
            for setting in series:
                if not self.keeps_up(setting):
                    break
        for setting in self.peer.variations(self.best) if self.best else []:
            self.keeps_up(setting)
        return self

    def keeps_up(self, setting: Setting) -> bool:
        """Tries a setting, and cuts it off once it is clearly slower than the best so far."""
        limit = min(self.limit, NOISE * self.seconds) + STARTUP_SECONDS
        trial = Trial()
        for slack in SLACKS:
            setting = setting | {"slack": slack}
            trial = attempt(self.peer, setting, self.reference, limit, cpu=True)
            if not trial.wrong:
                break
        if trial.seconds < self.seconds:
            self.best, self.seconds = setting, trial.seconds
        if trial.wrong or not self.failure:
            self.failure = trial.failure
        return not trial.failure


def tune(model: Model, reference: Reference, patient: bool) -> dict[str, Search]:
    """QuantEcon always gets a time. So does MDPSolver if `patient`; otherwise it must be close."""
    searches: dict[str, Search] = {}
    for kind in PEERS:
        if model.criterion in kind.criteria:
            fastest = min((search.seconds for search in searches.values()), default=math.inf)
            limit = min(PATIENCE_SECONDS, HOPELESS * fastest)
            if kind is QuantEcon or (kind is MDPSolver and patient):
                limit = PATIENCE_SECONDS
            search = searches[kind.__name__] = Search(kind(model), reference, limit).finish()
            if search.failure.startswith("over") and limit < PATIENCE_SECONDS:
                search.failure = f"over {HOPELESS}x the fastest"
    return searches


def load_winners() -> dict[str, Winners]:
    return json.loads(WINNERS.read_text()) if WINNERS.exists() else {}


def save_winners(name: str, searches: dict[str, Search]) -> None:
    found = {peer: search.best or search.failure for peer, search in searches.items()}
    table = sorted((load_winners() | {name: found}).items())
    lines = (f"  {json.dumps(key)}: {json.dumps(winners)}" for key, winners in table)
    WINNERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
