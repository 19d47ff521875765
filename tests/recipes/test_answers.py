"""Reads CSV and npz answers with other people's code, and holds them against the JSON answer."""

from __future__ import annotations

import csv
import io
import itertools
import json
import math
import random
import time
from fractions import Fraction
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from harness import CSV, JSON, NPZ, Server

LABELS = {
    "indices": lambda i: i,
    "integers": lambda i: 3 - 2 * i,
    "names": lambda i: ["état", 'a "b", c', "x;y", "日本", "z\nz", "0.5", "(1, 2)"][i],
    "fractions": lambda i: i + 0.25,
    "tuples": lambda i: [i, "wet"],
}
BY_STATE = ["states", "values", "policy", "gain", "regret", "q_values", "optimal_actions"]
BY_STATE += ["optimal_values", "optimal_gain", "optimal_policy"]
BY_STAGE = ["policy_by_stage", "values_by_stage"]


def draw_rows(draw: random.Random, kind: str) -> tuple[dict[str, Any], list[Any]]:
    states = [LABELS[kind](i) for i in range(draw.randint(2, 7))]
    rows = [
        [state, LABELS[kind](action), to, 0.5, draw.randint(-2, 2)]
        for state in states[:-1]
        for action in sorted({0, *draw.sample(range(4), draw.randint(1, 3))})
        for to in (draw.choice(states), states[-1])
    ]
    return {"transitions": rows, "states": states, "terminal": [states[-1]]}, states


def draw_request(seed: int, kind: str) -> tuple[dict[str, Any], list[Any]]:
    draw = random.Random(seed)
    request, states = draw_rows(draw, kind)
    request["include"] = draw.sample(["q_values", "optimal_actions"], draw.randint(0, 2))
    request["start"] = draw.choice([None, states[0], [1 / len(states)] * len(states)])
    request |= draw.choice([{"gamma": 0.9}, {"gamma": 1}, {"criterion": "average"}, {"horizon": 3}])
    if "horizon" in request and draw.random() < 0.5:
        request["include"].append("values_by_stage")
    request["max_iterations"] = draw.choice([None, None, 1, 2])
    request["operation"] = draw.choice(["solve", "solve", "evaluate", "sweep"])
    if request["operation"] == "evaluate":
        request["policy"] = "uniform"
    if request["operation"] == "sweep":
        request |= {"gammas": [0.5, 0.8], "criterion": None}
    return request, states


def ask(server: Server, request: dict[str, Any], accept: str) -> bytes:
    body = json.dumps(request).encode()
    reply = server.request("POST", f"/{request['operation']}", body, {"Accept": accept})
    assert reply.status == 200, reply.body
    return reply.body


def run_job(server: Server, request: dict[str, Any]) -> str:
    url = server.post("/jobs", json.dumps(request).encode()).json()["result_url"]
    while server.request("GET", url).status == 409:
        time.sleep(0.002)
    return str(url)


def untimed(body: bytes) -> dict[str, Any]:
    return {key: value for key, value in json.loads(body).items() if key != "timing"}


def arrays(body: bytes) -> dict[str, Any]:
    return {key: value for key, value in np.load(io.BytesIO(body)).items() if "timing" not in key}


def cut_down(answer: dict[str, Any], rows: list[int]) -> dict[str, Any]:
    cut = dict(answer)
    for key in answer.keys() & BY_STATE:
        cut[key] = [answer[key][row] for row in rows]
    for key in answer.keys() & BY_STAGE:
        cut[key] = [[stage[row] for row in rows] for stage in answer[key]]
    if "results" in answer:
        cut["results"] = [cut_down(result, rows) for result in answer["results"]]
    return cut


def is_gap(item: Any) -> bool:
    if isinstance(item, list):
        return all(map(is_gap, item))
    return item in ("", -1) or (isinstance(item, float) and math.isnan(item))


def same(got: Any, want: Any) -> bool:
    """Whether an array's item or a table's cell says what the JSON says, padding aside."""
    if want is None:
        return is_gap(got)
    if isinstance(got, list):
        return len(got) >= len(want) and all(map(same, got, want + [None] * len(got)))
    if isinstance(got, str) and not isinstance(want, str):
        return bool(json.loads(got) == want)
    return bool(got == (want if isinstance(got, str) else float(want)))


def members(value: Any, name: str = "") -> dict[str, Any]:
    """By their names in an npz file."""
    if isinstance(value, dict):
        found = (members(item, f"{name}.{key}".lstrip(".")) for key, item in value.items())
        return {key: item for some in found for key, item in some.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        each = [members(item, name) for item in value]
        return {key: [some.get(key) for some in each] for key in each[0]}
    return {name: value}


def table_rows(answer: dict[str, Any], states: list[Any]) -> list[dict[str, Any]]:
    rows = []
    for result in answer.get("results", [answer]):
        values = result.get("values_by_stage") or [result["values"]]
        policy = result.get("policy_by_stage") or [result.get("policy")]
        solved = len(result.get("policy_by_stage", values[1:]))
        for stage in range(max(len(values), len(policy))):
            for i, state in enumerate(states):
                row = {"gamma": result["gamma"]} if "results" in answer else {}
                if result.keys() & BY_STAGE:
                    row["stage"] = result["horizon"] - solved + stage
                row |= {"state": state, "value": values[stage][i] if values[stage:] else None}
                if "policy" in result:
                    row["action"] = policy[stage][i] if policy[stage:] else None
                for key in result.keys() & ["gain", "regret", "optimal_actions"]:
                    row[key] = None if stage else result[key][i]
                for action, q in enumerate(result["q_values"][i] if "q_values" in result else []):
                    label = answer["actions"][action] if "actions" in answer else action
                    text = json.dumps(label, separators=(",", ":"))
                    row[f"q_{label if isinstance(label, str) else text}"] = None if stage else q
                if "start_value" in result:
                    row["start_value"] = result["start_value"]
                if answer["status"] != "optimal":
                    row |= {"status": answer["status"], "error_bound": result["error_bound"]}
                rows.append(row)
    return rows


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("seed", range(30))
def test_every_format_says_the_same(server: Server, seed: int, kind: str) -> None:
    request, states = draw_request(seed, kind)
    whole = untimed(ask(server, request, JSON))
    rows = random.Random(seed).choices(range(len(states)), k=1 + seed % 4)
    at = [states[row] for row in rows]
    some = untimed(ask(server, request | {"at": at}, JSON))
    assert some == cut_down(whole | {"states": states}, rows)

    for asked, answer, listed in (request, whole, states), (request | {"at": at}, some, at):
        table = list(csv.DictReader(io.StringIO(ask(server, asked, CSV).decode("utf-8-sig"), "")))
        wanted = table_rows(answer, listed)
        assert [row.keys() for row in table] == [row.keys() for row in wanted]
        for got, want in zip(table, wanted, strict=True):
            assert [key for key in want if not same(got[key], want[key])] == []
        found = arrays(ask(server, asked, NPZ))
        for key in found.keys() & {"policy_by_stage", "results.policy_by_stage"}:
            if kind in ("names", "tuples"):
                found[key] = np.append(found["actions"], "")[found[key]]
        for key, want in members(answer).items():
            assert same(found[key].tolist(), want) if key in found else is_gap(want), key

    narrow = run_job(server, request | {"at": at[::-1] + states[:1]})
    for job in run_job(server, request), narrow:
        url = f"{job}?at={quote(json.dumps(at))}"
        stored = {kind: server.request("GET", url, None, {"Accept": kind}) for kind in (CSV, NPZ)}
        assert untimed(server.request("GET", url).body) == some
        assert stored[CSV].body == ask(server, request | {"at": at}, CSV)
        np.testing.assert_equal(
            arrays(stored[NPZ].body), arrays(ask(server, request | {"at": at}, NPZ))
        )


@pytest.mark.parametrize("criterion", [{"gamma": 0.5}, {"horizon": 40}])
@pytest.mark.parametrize("rule", ["True", "0 <= x < 3", "x != 1"])
@pytest.mark.parametrize("others", [{}, {"y": [0.5, -2]}, {"y": [3, 1], "sky": ["wet", "été"]}])
def test_answers_by_variable(
    server: Server, criterion: dict[str, Any], rule: str, others: dict[str, list[Any]]
) -> None:
    domains = {"x": [-1, 0, 1, 2, 3]} | others
    lines = [f"state {name} in {values}" for name, values in domains.items()]
    lines += [f"require {rule}", "terminal x == 2", "action up in 0..1"]
    lines += ["action k in 0..up"] if others else []
    lines += ["reward = x * up" + (" + k * y" if others else "")]
    request = {"operation": "solve", "formulas": lines, "include": ["q_values", "optimal_actions"]}
    request |= criterion
    points = [
        p
        for p in itertools.product(*domains.values())
        if eval(
            rule,
            {
                "x": p[0],
            },
        )
    ]
    states = [list(point) if others else point[0] for point in points]
    whole = untimed(ask(server, request, JSON))
    is_listed = rule == "x != 1" or (rule != "True" and others)
    assert whole.get("states") == (states if is_listed else None)
    assert whole["state_variables"] == [{"name": n, "values": v} for n, v in domains.items()]

    found = arrays(ask(server, request, NPZ))
    assert found["state_variables"].tolist() == list(domains)
    assert [found[f"state_variables.{name}"].tolist() for name in domains] == [*domains.values()]
    for key in whole.keys() & (BY_STATE + BY_STAGE + ["actions"]):
        assert same(found[key].tolist(), whole[key]), key
    table = pd.read_csv(io.BytesIO(ask(server, request, CSV)))[: len(states)]
    assert list(table[list(domains)].itertuples(index=False, name=None)) == points
    assert table["value"].tolist() == pytest.approx(whole["values"])

    rows = [2, 0, 2]
    some = request | {"at": [states[row] for row in rows]}
    assert untimed(ask(server, some, JSON)) == cut_down(whole | {"states": states}, rows)
    job, narrow = run_job(server, request), run_job(server, request | {"at": states[2::-1]})
    at = f"?at={quote(json.dumps(some['at']))}"
    for url, asked in (job, request), (job + at, some), (narrow + at, some):
        stored = {kind: server.request("GET", url, None, {"Accept": kind}) for kind in (CSV, NPZ)}
        assert untimed(server.request("GET", url).body) == untimed(ask(server, asked, JSON))
        assert stored[CSV].body == ask(server, asked, CSV)
        np.testing.assert_equal(arrays(stored[NPZ].body), arrays(ask(server, asked, NPZ)))


@pytest.mark.parametrize("seed", range(20))
def test_start_value_is_within_the_bound(server: Server, seed: int) -> None:
    draw = random.Random(seed)
    rewards = [draw.uniform(-1, 1) * 10.0 ** draw.randint(0, 3 * (seed % 5)) for _ in range(500)]
    weights = [draw.random() ** 4 for _ in rewards]
    weights = [weight / sum(weights) for weight in weights]
    rows = [[state, 0, state, 1, reward] for state, reward in enumerate(rewards)]
    request = {"operation": "solve", "transitions": rows, "gamma": 0, "start": weights}
    answer = json.loads(ask(server, request, JSON))

    def error_from(values: list[float]) -> Fraction:
        total = sum(Fraction(w) * Fraction(v) for w, v in zip(weights, values, strict=True))
        return abs(Fraction(answer["start_value"]) - total / sum(map(Fraction, weights)))

    assert error_from(rewards) <= answer["error_bound"]
    assert error_from(answer["values"]) <= 4e-16 * abs(answer["start_value"])
