"""Measures as arrays, in every form and shape, against the same model as rows."""

import json
from itertools import product
from random import Random

from served import Served

LAYOUTS = ("state-action-next", "action-state-next", "state-next-action")
N_STATES, N_ACTIONS = 4, 3
SIZES = {"state": N_STATES, "action": N_ACTIONS, "next": N_STATES}


def nested(axes, entry, **at):
    if not axes:
        return entry(**at)
    return [nested(axes[1:], entry, **at, **{axes[0]: i}) for i in range(SIZES[axes[0]])]


class Model:
    def __init__(self, seed):
        random = Random(seed)
        self.rows = []
        for state, action in product(range(N_STATES), range(N_ACTIONS)):
            fuel = random.randint(0, 9)
            for to, chance in zip(random.sample(range(N_STATES), 2), (0.25, 0.75), strict=True):
                row = {"state": state, "action": action, "next": to, "probability": chance}
                self.rows.append(row | {"rent": state, "fuel": fuel, "fee": random.randint(0, 9)})

    def array(self, column, axes):
        def entry(**at):
            return next((r[column] for r in self.rows if at.items() <= r.items()), 0)

        return nested(axes, entry)

    def arrays(self, layout):
        shapes = {"rent": ["state"], "fuel": ["state", "action"], "fee": layout.split("-")}
        amounts = {name: self.array(name, axes) for name, axes in shapes.items()}
        return {"P": self.array("probability", shapes["fee"]), "layout": layout, "amounts": amounts}

    def pairs(self):
        """Backwards, so that they have to be sorted."""
        firsts, seconds = self.rows[::-2], self.rows[-2::-2]
        both = list(zip(firsts, seconds, strict=True))
        return {
            "s_indices": [row["state"] for row in firsts],
            "a_indices": [row["action"] for row in firsts],
            "indptr": list(range(0, len(self.rows) + 1, 2)),
            "indices": [row["next"] for row in self.rows[::-1]],
            "data": [row["probability"] for row in self.rows[::-1]],
            "amounts": {
                name: [sum(row["probability"] * row[name] for row in pair) for pair in both]
                for name in ("rent", "fuel", "fee")
            },
        }


class Amounts(Served):
    OPTIONS = (("gamma", 0.9), ("start", 1), ("weights", {"rent": 2, "fuel": -1, "fee": 0.5}))

    def figures(self, path="/solve", **request):
        answer = self.post(path, **dict(self.OPTIONS) | request)
        return [round(x, 5) for x in (*answer["values"], *answer["start_measures"].values())]

    def test_every_form_gives_what_rows_give(self):
        for seed in range(10):
            model = Model(seed)
            expected = self.figures(transitions=model.rows)
            for form in (*map(model.arrays, LAYOUTS), model.pairs()):
                with self.subTest(seed=seed, layout=form.get("layout")):
                    self.assertEqual(self.figures(**form), expected)

    def test_a_stored_model_keeps_them(self):
        model = Model(0)
        stored = self.post("/models", **model.arrays(LAYOUTS[1]))["id"]
        for weights in ({"fee": 1}, {"fuel": -1, "rent": 1}):
            self.assertEqual(
                self.figures(model=stored, weights=weights),
                self.figures(transitions=model.rows, weights=weights),
            )

    def test_a_simulation_pays_each_outcome(self):
        chain = {"P": [[0.5, 0.5], [0, 1]], "amounts": {"fee": [[2, 10], [0, 0]]}}
        answer = self.post("/simulate", **chain, horizon=1, weights={"fee": 1})
        self.assertEqual((answer["min"], answer["max"]), (2, 10))

    def test_faults(self):
        chain = {"P": [[0.5, 0.5], [0, 1]], "gamma": 0.5, "amounts": {"fee": [1, 2]}}
        for change, words in (
            ({}, "weights.fee=1"),
            ({"amounts": [1, 2]}, "needs a name"),
            ({"amounts": {"fee": [1, 2, 3]}}, "has the shape 3"),
            ({"amounts": {"fee": [1, None]}, "weights": {"fee": 1}}, "blank or NaN"),
            ({"amounts": {"reward": [1, 2]}, "rewards": [0, 0]}, "call this one something else"),
            ({"amounts": {str(i): [1, 2] for i in range(65)}}, "at most 64"),
            ({"terminal": [1]}, "would never pay"),
            ({"P": None, "transitions": [[0, 0, 0, 1, 1]]}, "go with arrays"),
        ):
            reply = self.server.send("POST", "/solve", json.dumps(chain | change).encode())
            self.assertIn(words, reply.json().get("detail", ""))
