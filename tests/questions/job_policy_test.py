"""A job's id as the policy gives what the policy itself gives."""

import json

from served import Served

ROWS = [
    ["low", "wait", "low", 1, 1],
    ["low", "charge", "high", 1, -1],
    ["high", "wait", "high", 1, 2],
    ["high", "work", "low", 0.5, 9],
    ["high", "work", "high", 0.5, 9],
]
STOCK = [
    "param mean = 2",
    "state stock in 0..5",
    "state wet in [false, true]",
    "action order in 0..5 - stock",
    "demand ~ poisson(mean)",
    "stock' = max(stock + order - demand, 0)",
    "wet' ~ bernoulli(0.3)",
    "reward = 3 * min(stock + order, demand) - order - 0.5 * stock * (1 + wet)",
]


class JobPolicies(Served):
    def run_job(self, **request):
        path = "/jobs/" + self.post("/jobs", **request)["id"]
        self.server.send("GET", path + "/events")  # it ends with the job
        return path.removeprefix("/jobs/"), self.server.send("GET", path + "/result").json()

    def refusal(self, **request):
        reply = self.server.send("POST", "/evaluate", json.dumps(request).encode())
        self.assertEqual(reply.json()["pointer"], "/policy")
        return reply.status, reply.json()["detail"]

    def assert_stands_for(self, job, given, **request):
        for path, member in (("/evaluate", "values"), ("/simulate", "mean")):
            named = self.post(path, **request, policy=job)
            self.assertEqual(named[member], self.post(path, **request, **given)[member])

    def test_every_kind_of_policy(self):
        for model in ({"transitions": ROWS}, {"formulas": STOCK}):
            for options, member, key in (
                ({"gamma": 0.9}, "policy", "policy"),
                ({"gamma": 0.9, "temperature": 3}, "policy_probabilities", "policy"),
                ({"horizon": 3}, "policy_by_stage", "policy_by_stage"),
                (
                    {"horizon": 3, "temperature": 3},
                    "policy_probabilities_by_stage",
                    "policy_by_stage",
                ),
            ):
                with self.subTest(model=list(model), options=options):
                    job, answer = self.run_job(**model, **options)
                    options.pop("temperature", None)
                    self.assert_stands_for(job, {key: answer[member]}, **model, **options)

    def test_labels_match_another_model(self):
        job, _ = self.run_job(transitions=ROWS, gamma=0.9)
        given = {"policy": {"low": "charge", "high": "work"}}
        self.assert_stands_for(job, given, transitions=ROWS[::-1], gamma=0.5)
        job, answer = self.run_job(formulas=STOCK, gamma=0.9)
        swapped = [STOCK[0], "state stock in [5, 4, 3, 2, 1, 0]", *STOCK[2:]]
        states = [[stock, wet] for stock in range(6) for wet in (False, True)]
        given = {"policy": dict(zip(map(json.dumps, states), answer["policy"], strict=True))}
        for lines in (STOCK, swapped):
            self.assert_stands_for(job, given, formulas=lines, gamma=0.9, parameters={"mean": 4})

    def test_a_factored_model(self):
        lines = ["action k in 0..2", "cost = k / 2 + abs(x0 + x1 - x2 - 5)"]
        for i in range(3):
            lines.insert(0, f"state x{2 - i} in 0..9")
            lines += [f"d{i} ~ binomial(6, 0.2)", f"x{i}' = clip(x{i} + k - d{i}, 0, 9)"]
        model = {"formulas": lines, "gamma": 0.9}
        job, answer = self.run_job(**model)
        self.assertIn(
            "variable_elimination", self.post("/evaluate", **model, policy=job)["methods"]
        )
        self.assert_stands_for(job, {"policy": answer["policy"]}, **model)
        job, answer = self.run_job(**model, temperature=1)
        self.assert_stands_for(job, {"policy": answer["policy_probabilities"]}, **model)

    def test_in_a_job_and_a_batch(self):
        model = {"transitions": ROWS, "operation": "evaluate"}
        job, solved = self.run_job(transitions=ROWS, gamma=0.9)
        _, evaluated = self.run_job(**model, gamma=0.9, policy=job)
        batch = self.post("/batch", **model, policy=job, scenarios=[{"gamma": 0.9}, {"gamma": 0}])
        for answer in (evaluated, batch["results"][0]):
            self.assertAlmostEqual(answer["values"][0], solved["values"][0], delta=2e-6)
        self.assertEqual(batch["results"][1]["values"], [-1, 9])

    def test_what_cannot_stand_for_one(self):
        model = {"transitions": ROWS, "gamma": 0.9}
        self.assertEqual(self.refusal(**model, policy="0" * 32)[0], 404)
        for other, words in (
            ({**model, "horizon": 2}, "has 2 stages"),
            ({**model, "at": []}, "no whole policy"),
            ({**model, "operation": "sweep", "gammas": [0.5]}, "no whole policy"),
            ({"transitions": [["idle", "wait", "idle", 1, 1]], "gamma": 0.9}, '"idle"'),
        ):
            status, detail = self.refusal(**model, policy=self.run_job(**other)[0])
            self.assertEqual(status, 422)
            self.assertIn(words, detail)

    def test_an_action_that_looks_like_an_id(self):
        rows = [[0, "a" * 32, 0, 1, 1], [0, "b" * 32, 0, 1, 2]]
        answer = self.post("/evaluate", transitions=rows, gamma=0, policy="a" * 32)
        self.assertEqual(answer["values"], [1])
