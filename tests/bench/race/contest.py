"""Races mdpd against each peer's best setting, and reports the ratios."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
import orjson

from families.model import Model, shuffled
from harness import NPZ, RESULTS, Server, Table, npz_bytes, serve, show_ratio, show_seconds, wanted

from .peers import PEERS, compile_quantecon
from .reference import Reference, find_reference
from .trial import REPEATS, Trial, best_attempt
from .tuning import PATIENCE_SECONDS, Winners, load_winners, save_winners, tune

RATIOS = RESULTS / "ratios"
PEER_NAMES = [peer.__name__ for peer in PEERS]
FASTEST = "fastest peer"


@dataclass
class Entry:
    name: str
    build: Callable[[], Model]
    patient: bool = False  # wait for MDPSolver, however slow
    tuned_as: str = ""  # the entry whose settings serve, for a model too large to search on


def plain(families: Iterable[Callable[[], Model]], patient: bool = False) -> list[Entry]:
    return [Entry(family.__name__, family, patient) for family in families]


def renumbered(families: Iterable[Callable[[], Model]]) -> list[Entry]:
    return [Entry(f"{f.__name__}_shuffled", lambda f=f: shuffled(f())) for f in families]


@dataclass
class Bar:
    against: str  # a peer's name, or FASTEST
    mean: float | None = None
    each: float | None = None


@dataclass
class Result:
    name: str
    transitions: int
    ours: Trial
    peers: dict[str, Trial]

    def ratio(self, against: str) -> float | None:
        """How many times faster mdpd is, where both were right."""
        times = [t.seconds for name, t in self.peers.items() if against in (name, FASTEST)]
        theirs = min(times, default=math.inf)
        return None if self.ours.failure or math.isinf(theirs) else theirs / self.ours.seconds


def contest(title: str, entries: Sequence[Entry], *bars: Bar) -> None:
    """ONLY=lake picks lake and lake_shuffled; ONLY=lake_shuffled picks that alone."""
    entries = [e for e in entries if wanted(e.name) or wanted(e.name.removesuffix("_shuffled"))]
    if not entries:
        return
    compile_quantecon()
    table = Table(title, "Model", "Transitions", "mdpd", *PEER_NAMES, "Against the fastest")
    results = []
    with serve() as server:
        for entry in entries:
            results.append(race(server, entry))
            table.add(*cells(results[-1]))
    print()
    for bar in bars:
        print(summary(results, bar))
    RATIOS.mkdir(exist_ok=True)
    for result in results:
        (RATIOS / f"{result.name}.json").write_text(json.dumps(result.ratio(FASTEST)))
    if failed := [result.name for result in results if result.ours.failure]:
        raise RuntimeError(f"mdpd was not right on {', '.join(failed)}")


def race(server: Server, entry: Entry) -> Result:
    model = entry.build()
    body = npz_bytes(**model.request())
    # A much tighter solve warms the server, and gives the reference a guess to prove or improve.
    guess = solve(server, body, f"?tolerance={model.tolerance / 1000}")["values"]
    reference = find_reference(model, np.array(guess, float))
    ours = time_ours(server, body, model, reference)
    del body
    winners, peers = settings_for(entry, model, reference), {}
    for kind in PEERS:
        setting = winners.get(kind.__name__)
        if isinstance(setting, dict):
            limit = 3 * PATIENCE_SECONDS
            peers[kind.__name__] = best_attempt(kind(model), setting, reference, limit)
        elif setting:
            peers[kind.__name__] = Trial(failure=f"({setting})")
    return Result(entry.name, model.transitions.nnz, ours, peers)


def settings_for(entry: Entry, model: Model, reference: Reference) -> Winners:
    if not entry.tuned_as and (os.environ.get("TUNE") or entry.name not in load_winners()):
        save_winners(entry.name, tune(model, reference, entry.patient))
    return load_winners()[entry.tuned_as or entry.name]


def solve(server: Server, body: bytes, query: str = "") -> dict[str, Any]:
    return orjson.loads(server.post(f"/solve{query}", body, NPZ).body)


def time_ours(server: Server, body: bytes, model: Model, reference: Reference) -> Trial:
    large = len(body) > 50e6
    answers = (solve(server, body) for _ in range(3 if large else REPEATS))
    answer = min(answers, key=lambda answer: answer["timing"]["solve"])
    fault = fault_in(answer, model, reference)
    return Trial(failure=fault) if fault else Trial(answer["timing"]["solve"])


def fault_in(answer: dict[str, Any], model: Model, reference: Reference) -> str:
    if answer["status"] != "optimal":
        return answer["status"]
    error = reference.error_of(np.array(answer["gain" if model.average else "values"], float))
    if error > model.tolerance:
        return f"wrong by {error:.1e}"
    if model.average:  # a poor action in a state that is left for good costs no gain
        return ""
    chosen = model.action == np.array(answer["policy"], float)[model.state]
    if chosen.sum() < model.n_states - model.terminal.size:
        return "policy incomplete"
    regret = reference.regret[chosen].max()
    return f"policy loses {regret:.1e}" if regret > 2 * model.tolerance else ""


def cells(result: Result) -> list[str]:
    trials = [result.ours, *(result.peers.get(name, Trial(failure="-")) for name in PEER_NAMES)]
    times = [trial.failure or show_seconds(trial.seconds) for trial in trials]
    ratio = result.ratio(FASTEST)
    return [result.name, f"{result.transitions:,}", *times, show_ratio(ratio) if ratio else "-"]


def summary(results: list[Result], bar: Bar) -> str:
    ratios = {r.name: ratio for r in results if (ratio := r.ratio(bar.against))}
    if not ratios:
        return f"- Against {bar.against}: no model that both solved."
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    return (
        f"- Against {bar.against}, on {len(ratios)} of {len(results)}: "
        f"geometric mean {with_bar(mean, bar.mean)}, "
        f"least {with_bar(ratios[worst], bar.each)} on {worst}."
    )


def with_bar(ratio: float, bar: float | None) -> str:
    if bar is None:
        return show_ratio(ratio)
    return f"{show_ratio(ratio)} (bar {bar:g}x: {'met' if ratio >= bar else 'MISSED'})"
