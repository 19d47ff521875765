"""Each kind of model and question has the same answer in a batch, or stored, as it has alone."""

import csv
import io
import json
import random
import unittest
import zipfile

from factored_test import is_factored, serve_factored
from server import serve

SCENARIOS = 100  # in shares of six, enough for a share's formulas to be compiled once
COMPARED = [0, 1, 2, 5, 6, 7, 8, 16, 17, 52, 99]
FAULTY = 50

REPAIR = """
param risk = 0.3
param price = 2
param salvage = 0
state wear[2] in 0..3
start wear[0] = 0
start wear[1] = 1
action fix[2] in 0..1
terminal wear[0] == 3 and wear[1] == 3 worth -salvage
worse[i] ~ bernoulli(risk * (i + 1) / 2) for i in 0..1
wear'[i] = min((0 if fix[i] else wear[i]) + worse[i], 3) for i in 0..1
reward = 3 - wear[0] * wear[1] / price - price * sum(fix)
measure repairs = sum(fix)
measure grime = risk * (wear'[0] - 1) + price * worse[1]
"""
ENDING = REPAIR + "final = salvage * wear[0]\n"
BY_STAGE = REPAIR.replace("risk * (i + 1) / 2", "risk * (i + 1) / (2 + stage)")
QUEUE = """
param risk = 0.3
param price = 2
param salvage = 0
state waiting in 0..5
start waiting = 0
action admit in 0..(1 if waiting < 5 else 0)
event ~ race([4 * risk * admit, 1 if waiting > 0 else 0, 0.1])
waiting' = waiting + (event == 0) - (event == 1)
measure repairs = event == 0
reward = 3 * price * repairs
cost_rate = waiting + salvage
"""
LIMIT = [{"measure": "repairs", "at_most": 2}]

# Each is a request, and what some of its scenarios change besides the parameters.
OF_FACTORS = [
    ({"formulas": REPAIR, "gamma": 0.9}, {"gamma": 0.5}),
    ({"formulas": REPAIR, "gamma": 0.9, "measures": []}, {"include": ["q_values"]}),
    ({"formulas": ENDING, "horizon": 4}, {"horizon": 2}),
    ({"formulas": REPAIR, "gamma": 0.9, "weights": {"reward": 2, "grime": -1}}, {"tolerance": 1}),
    ({"formulas": REPAIR, "gamma": 0.9, "operation": "evaluate", "policy_formula": "[1, 0]"}, {}),
    ({"formulas": REPAIR, "gamma": 0.9, "operation": "simulate", "episodes": 5}, {"seed": 3}),
]
OF_ROWS = [
    ({"formulas": REPAIR.replace("start ", "# "), "gamma": 0.9}, {"include": "measures"}),
    ({"formulas": REPAIR, "gamma": 0.9, "include": ["occupancy"]}, {"weights": {"repairs": 1}}),
    ({"formulas": ENDING, "horizon": 3, "include": ["distribution_by_stage", "measures"]}, {}),
    ({"formulas": ENDING, "horizon": 3, "weights": {"reward": 1, "repairs": -1}}, {}),
    ({"formulas": REPAIR, "gamma": 0.9, "constraints": LIMIT}, {"constraints": []}),
    ({"formulas": REPAIR, "gamma": 0.9, "temperature": 0.5}, {"temperature": 2}),
    ({"formulas": REPAIR, "gamma": 0.9}, {"l1_radius": 0.1}),
    ({"formulas": REPAIR, "criterion": "average", "include": ["stationary"]}, {"gamma": 0.9}),
    ({"formulas": REPAIR, "criterion": "reach", "goal": [[3, 3]], "horizon": 5}, {"horizon": 2}),
    ({"formulas": REPAIR, "horizon": 3, "final_values": ["-Infinity"] + 15 * [1]}, {}),
    ({"formulas": BY_STAGE, "horizon": 3}, {"temperature": 1}),
    ({"formulas": QUEUE, "discount_rate": 0.1}, {"discount_rate": 0.5}),
    ({"formulas": QUEUE, "criterion": "average"}, {"discount_rate": 0.5}),
    ({"formulas": REPAIR, "operation": "sweep", "gammas": [0.5, 0.6], "max_refinements": 0}, {}),
    (
        {"formulas": REPAIR, "gamma": 0.7, "operation": "frontier", "max_corners": 3}
        | {"maximize": "reward", "minimize": "repairs"},
        {"gamma": 0.6},
    ),
]

# These depend on the way to the answer, or on how ties fall.
INCIDENTAL = {"timing", "scenario", "history", "iterations", "methods", "tolerance", "policy"}


def scenarios_for(change):
    """Scenario 7 has the parameters of the one before, so that it may take its whole model."""
    rng = random.Random(1)
    drawn = [
        {"parameters": {"risk": rng.random(), "price": 1 + rng.random(), "salvage": i % 3}}
        for i in range(SCENARIOS)
    ]
    drawn[FAULTY] = {"parameters": {"risk": -1}}
    drawn[7], drawn[17] = drawn[6] | change, drawn[17] | change
    return drawn


def check_same(found, truth, slack, place):
    if isinstance(truth, dict):
        assert found.keys() - INCIDENTAL == truth.keys() - INCIDENTAL, place
        for key in truth.keys() - INCIDENTAL:
            if "bound" not in key and key != "policy_by_stage":
                check_same(found[key], truth[key], slack, f"{place}/{key}")
    elif isinstance(truth, list):
        for i, (one, other) in enumerate(zip(found, truth, strict=True)):
            check_same(one, other, slack, f"{place}/{i}")
    else:
        is_near = isinstance(truth, float) and abs(found - truth) <= slack
        assert is_near or found == truth, f"{place} is {found}, not {truth}"


def send(server, path, request, accept="application/json"):
    with server.connect() as connection:
        connection.request("POST", path, json.dumps(request), {"Accept": accept})
        reply = connection.getresponse()
        body = reply.read()
    assert reply.status < 300, body
    return json.loads(body) if accept.endswith("json") else body


def check_formats(server, request, answer):
    with zipfile.ZipFile(io.BytesIO(send(server, "/batch", request, "application/x-npz"))) as file:
        assert "results.status.npy" in file.namelist()
    if "values" not in answer["results"][0]:
        return
    rows = list(csv.DictReader(io.StringIO(send(server, "/batch", request, "text/csv").decode())))
    for i, result in enumerate(answer["results"]):
        own = [row for row in rows if row["scenario"] == str(i) and row.get("stage", "0") == "0"]
        if i != FAULTY:
            assert [float(row["value"]) for row in own] == list(map(float, result["values"])), i
            assert {float(row["risk"]) for row in own} == {result["scenario"]["parameters"]["risk"]}


def check_study(server, request, change):
    """Returns the batch's results."""
    scenarios = scenarios_for(change)
    answer = send(server, "/batch", request | {"scenarios": scenarios})
    results, path = answer["results"], "/" + request.get("operation", "solve")
    failed = {i: one["detail"] for i, one in enumerate(results) if one["status"] in range(600)}
    assert list(failed) == [FAULTY], failed
    of_the_model = {"formulas": request["formulas"]}
    stored = {"model": send(server, "/models", of_the_model)["id"], "formulas": None} | request
    del stored["formulas"]
    of_stored = send(server, "/batch", stored | {"scenarios": scenarios})["results"]
    for i in COMPARED:
        whole = request | scenarios[i]
        if {"gamma", "discount_rate"} & scenarios[i].keys():
            whole.pop("criterion", None)
        alone = send(server, path, whole)
        slack = 1e-5 + 2 * whole.get("tolerance", 0)
        check_same(results[i], alone, slack, f"scenario {i}")
        check_same(of_stored[i], alone, slack, f"scenario {i} of the stored model")
    again = send(server, path, stored | scenarios[3])
    check_same(again, results[3], 1e-5, "the stored model")
    check_formats(server, request | {"scenarios": scenarios}, answer)
    return results


class Batches(unittest.TestCase):
    def test_rows(self):
        with serve() as server:
            for request, change in OF_FACTORS + OF_ROWS:
                with self.subTest(request | {"formulas": ...}, change=change):
                    check_study(server, request, change)

    def test_tables(self):
        """Rows by stage take new weights, and rows with rates take new rewards."""
        moves = [(s, a, (s + a + 1) % 3) for s in range(3) for a in range(2)]
        rows = [{"state": s, "action": a, "next_state": to, "wear": s * a} for s, a, to in moves]
        staged = [row | {"probability": 1, "reward": row["state"]} for row in rows]
        staged += [row | {"stage": 1, "reward": -1} for row in staged[:2]]
        timed = [row | {"rate": 1 + row["action"], "reward": 1} for row in rows]
        weights = [{"weights": {"reward": 1, "wear": i / 4 - 2}} for i in range(20)]
        paid = [[row | {"reward": (i * row["wear"]) % 5} for row in timed] for i in range(20)]
        keys = "state", "action", "reward"
        rewards = [{"rewards": [{key: row[key] for key in keys} for row in one]} for one in paid]
        studies = [
            ({"transitions": staged, "horizon": 3}, weights, weights),
            ({"transitions": timed, "discount_rate": 0.1}, weights, weights),
            (
                {"transitions": timed, "criterion": "average"},
                rewards,
                [{"transitions": one} for one in paid],
            ),
        ]
        with serve() as server:
            for request, scenarios, alone in studies:
                results = send(server, "/batch", request | {"scenarios": scenarios})["results"]
                for found, own in zip(results, alone, strict=True):
                    check_same(found, send(server, "/solve", request | own), 1e-5, str(own))

    def test_factors(self):
        with serve_factored() as server:
            for request, change in OF_FACTORS:
                with self.subTest(request | {"formulas": ...}, change=change):
                    results = check_study(server, request, change)
                    self.assertTrue("operation" in request or is_factored(results[-1]))
