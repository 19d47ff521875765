"""A model in time answers alike when it is stored, in a job and in a batch."""

import random
import time

from formulas_test import QUEUE
from semi_markov import random_rows
from served import Served
from stages_test import random_request


def models():
    """Each with the options of two scenarios."""
    discounts = [{"discount_rate": 0.5}, {"gamma": 0.9, "objective": "minimize"}]
    for seed in range(6):
        yield {"transitions": random_rows(random.Random(seed))}, discounts
        rows, n_states, options = random_request(random.Random(seed), infinite=False)
        infinite = ["-Infinity"] + [1] * (n_states - 1)
        scenarios = [{"horizon": 1, "weights": {"wear": -1}}, {"final_values": infinite}]
        yield {"transitions": rows, **options}, scenarios
    yield {"formulas": QUEUE}, [{"parameters": {"holding": 3}}, {"parameters": {"arrival": 5}}]
    by_stage = {"P": [[0.5, 0.5], [0, 1]], "costs_by_stage": [[1, 2], [3, 5], [8, 13]]}
    yield by_stage, [{"horizon": 3}, {"horizon": 2, "weights": {"cost": -2}}]


class Kept(Served):
    def result_of(self, **request):
        path = f"/jobs/{self.post('/jobs', **request)['id']}"
        while self.server.send("GET", path).json()["state"] in ["queued", "running"]:
            time.sleep(0.002)
        return self.server.send("GET", f"{path}/result").json()

    def assert_alike(self, found, wanted):
        for got, value in zip(found["values"], wanted["values"], strict=True):
            self.assertAlmostEqual(float(got), float(value), delta=1e-6)

    def test_each_way_of_asking(self):
        for index, (model, scenarios) in enumerate(models()):
            with self.subTest(index=index):
                direct = [self.post("/solve", **model | scenario) for scenario in scenarios]
                stored = self.post("/models", **model)["id"]
                for scenario, wanted in zip(scenarios, direct, strict=True):
                    self.assert_alike(self.post("/solve", model=stored, **scenario), wanted)
                for batch in [
                    self.post("/batch", **model, scenarios=scenarios),
                    self.result_of(model=stored, scenarios=scenarios),
                ]:
                    for found, wanted in zip(batch["results"], direct, strict=True):
                        self.assert_alike(found, wanted)

    def test_new_rewards_do_not_go_with_stages(self):
        model = {"P": [[1]], "rewards_by_stage": [[1], [2]], "horizon": 2}
        for more in [{"rewards": [3]}, {"rewards_by_stage": [[3], [4]]}]:
            result = self.post("/batch", **model, scenarios=[more])["results"][0]
            self.assertEqual(result["status"], 422)
