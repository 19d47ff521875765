"""Features, taken together, are refused just where the manual says, and otherwise have effect."""

import json
import re
from itertools import combinations, product

from served import Served
from server import ROOT

# A worn machine is nursed or pushed until it is scrapped (2) or sold (3).
OUTCOMES = {
    (0, 0): ({0: 0.7, 1: 0.2, 3: 0.1}, 1, 1),
    (0, 1): ({0: 0.3, 1: 0.4, 2: 0.1, 3: 0.2}, 6, 9),
    (1, 0): ({0: 0.4, 1: 0.4, 2: 0.1, 3: 0.1}, 0.5, 2),
    (1, 1): ({1: 0.3, 2: 0.3, 3: 0.4}, 9, 12),
}


def rows(**more):
    return [
        {"state": s, "action": a, "next": to, "probability": p, "reward": r, "wear": w, **more}
        for (s, a), (chances, r, w) in OUTCOMES.items()
        for to, p in chances.items()
    ]


def formulas():
    chances = [[[OUTCOMES[s, a][0].get(to, 0) for to in range(4)] for a in (0, 1)] for s in (0, 1)]
    return [
        f"param chances = {chances}",
        "state s in 0..3",
        "terminal s >= 2",
        "action a in 0..1",
        "s' ~ categorical(chances[s][a])",
        "reward = 1 + 7 * a + stage",
        "measure wear = 1 + 9 * a",
    ]


MODELS = {
    "plain": {"transitions": rows(), "terminal": [2, 3]},
    "rates or durations": {"transitions": rows(duration=2), "terminal": [2, 3]},
    "data by stage": {"formulas": formulas()},
    "rows and data by stage": {"transitions": rows(stage=None) + rows(stage=1), "terminal": [2, 3]},
}
CRITERIA = {
    "discounted": {"gamma": 0.9},
    "total": {"gamma": 1},
    "average": {"criterion": "average"},
    "total and a goal": {"gamma": 1, "goal": [2, 3]},
    "reach and a goal": {"criterion": "reach", "goal": [3]},
    "reach and a goal and a horizon": {"criterion": "reach", "goal": [3], "horizon": 3},
    "a horizon": {"horizon": 3},
    "a horizon and infinite final values": {"horizon": 3, "final_values": {"2": "-Infinity"}},
}
OPERATIONS = {
    "/solve": {},
    "/evaluate": {"policy": "uniform"},
    "/simulate": {"episodes": 20},
    "/sweep": {"gammas": [0.5, 0.9], "max_refinements": 0},
    "/frontier": {"maximize": "reward", "minimize": "wear"},
}
OPTIONS = {
    "weights": {"weights": {"reward": 1, "wear": -2}},
    **{
        name: {"include": [name]}
        for name in ("measures", "occupancy", "stationary", "distribution_by_stage")
    },
    "constraints": {"constraints": [{"measure": "wear", "at_most": 12}]},
    "temperature": {"temperature": 5},
    "uncertain probabilities": {"l1_radius": 0.3},
    "uncertain probabilities and nature_rows": {"l1_radius": 0.2, "include": ["nature_rows"]},
}


def features(*names):
    return {feature for name in names for feature in name.split(" and ")}


def refusals():
    """Each is a set of features."""
    page = (ROOT / "docs/questions.md").read_text().replace("`", "")
    table = re.findall(r"^\| (.+?) \| (.+?) \| .+ \|$", page.split("## Pairings")[1], re.M)
    return [features(*pair) for row in table[1:] for pair in product(*(x.split(", ") for x in row))]


class Pairings(Served):
    def send(self, model, criterion, operation, options):
        request = {"start": 0, **MODELS[model], **CRITERIA[criterion], **OPERATIONS[operation]}
        for name in options:
            for key, value in OPTIONS[name].items():
                request[key] = request[key] + value if key in request else value
        reply = self.server.send("POST", operation, json.dumps(request).encode())
        return reply.status, {**reply.json(), "timing": None}

    def test_the_table_names_only_known_features(self):
        known = features(*MODELS, *CRITERIA, *OPERATIONS, *OPTIONS, "no horizon")
        self.assertEqual(set().union(*refusals()) - known, set())

    def test_every_pairing(self):
        refused = refusals()
        choices = [chosen for size in range(3) for chosen in combinations(OPTIONS, size)]
        for setting in product(MODELS, CRITERIA, OPERATIONS):
            if setting[1:] == ("total", "/sweep"):  # its gammas say what the criterion is
                continue
            answers = {}
            for options in choices:
                present = features(*setting, *options)
                present |= set() if "a horizon" in present else {"no horizon"}
                is_refused = any(together <= present for together in refused)
                fewer = list(combinations(options, len(options) - 1)) if options else []
                if is_refused and any(each not in answers for each in fewer):
                    continue
                with self.subTest(setting=setting, options=options):
                    status, answer = self.send(*setting, options)
                    self.assertEqual(status, 422 if is_refused else 200, answer.get("detail"))
                    if not is_refused:
                        self.assertNotIn(answer, [answers.get(each) for each in fewer], "ignored")
                        answers[options] = answer
