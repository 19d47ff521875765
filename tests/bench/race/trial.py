"""Times one setting of one peer in a child process, which a hang or a crash cannot outlive."""

from __future__ import annotations

import math
import multiprocessing
import os
import signal
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

from .peers import Peer, Setting
from .reference import Reference

REPEATS = 5
REPEAT_SECONDS = 1.0  # no further repeat starts once this much is spent


@dataclass
class Trial:
    seconds: float = math.inf
    failure: str = ""  # why it has no time
    wrong: bool = False


def attempt(peer: Peer, setting: Setting, reference: Reference, limit: float, cpu: bool) -> Trial:
    """One child. With `cpu`, time is the main thread's own, which other programs do not add to."""
    peer.prepare(setting)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(sender, peer, setting, reference, limit, cpu))
    child.start()
    sender.close()
    try:
        trial: Trial = receiver.recv()
    except EOFError:
        child.join()
        timed_out = child.exitcode in (-signal.SIGALRM, -signal.SIGPROF)
        trial = Trial(failure=f"over {limit:.2g} s" if timed_out else "crashed")
    child.join()
    return trial


def best_attempt(peer: Peer, setting: Setting, reference: Reference, limit: float) -> Trial:
    """The fastest of a few runs by the wall clock."""
    trials = [attempt(peer, setting, reference, limit, cpu=False)]
    while not peer.repeatable and _wants_repeat([trial.seconds for trial in trials]):
        trials.append(attempt(peer, setting, reference, limit, cpu=False))
    return min(trials, key=lambda trial: trial.seconds)


def _wants_repeat(times: list[float], budget: float = REPEAT_SECONDS) -> bool:
    return len(times) < REPEATS and sum(times) < budget


def _child(
    sender: Connection, peer: Peer, setting: Setting, reference: Reference, limit: float, cpu: bool
) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # peers log to standard output
    clock = time.thread_time if cpu else time.perf_counter
    timer = signal.ITIMER_PROF if cpu else signal.ITIMER_REAL
    threaded = cpu and (setting.get("parallel") or setting.get("form") == "product")
    budget = REPEAT_SECONDS / 20 if cpu else REPEAT_SECONDS
    times: list[float] = []
    while not times or (peer.repeatable and _wants_repeat(times, budget)):
        signal.setitimer(timer, limit * (len(os.sched_getaffinity(0)) if threaded else 1))
        start = clock()
        result = peer.solve(setting)
        times.append(clock() - start)
        signal.setitimer(timer, 0)
    error = reference.error_of(peer.answer(result))
    if error <= peer.model.tolerance:
        sender.send(Trial(min(times)))
    else:
        sender.send(Trial(failure=f"wrong by {error:.1e}", wrong=True))
