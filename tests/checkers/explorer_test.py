"""What a case in tests/cases cannot show: size, cores, limits, and requests that follow others."""

import json
import re
import subprocess
import unittest

from served import Served
from server import BINARY, ENVIRONMENT, PATIENCE, ROOT, wait_until

RETRY = (ROOT / "docs/examples/retry.prism").read_text()
ENDLESS = "mdp module m x : int; y : int; [] true -> 0.5 : (x'=x+1) + 0.5 : (y'=y+1); endmodule"


def counters(count, top, padding=0):
    """Each counter goes up with probability 1/2 when it is picked. Padding widens the key."""
    lines = ["mdp", *(f"global pad{i} : [0..999] init {i};" for i in range(padding))]
    lines.append(f"module c0 x0 : [0..{top}]; [] x0 < {top} -> 0.5 : (x0'=x0+1) + 0.5 : true;")
    lines += ["endmodule", *(f"module c{i} = c0 [x0=x{i}] endmodule" for i in range(1, count))]
    total = "+".join(f"x{i}" for i in range(count))
    return {"prism": lines, "property": f"Tmax=? [F {total} = {count * top}]"}


def run(request, *flags):
    command = [BINARY, "solve", "-", *flags]
    text = json.dumps(request)
    return subprocess.run(
        command, input=text, capture_output=True, text=True, env=ENVIRONMENT, timeout=PATIENCE
    )


def solve(request, *flags):
    answer = json.loads(run(request, *flags).stdout)
    del answer["timing"]
    return answer


class Exploring(unittest.TestCase):
    def test_a_fault_in_the_property_is_not_placed_in_the_file(self):
        command = [
            BINARY,
            "solve",
            ROOT / "docs/examples/retry.prism",
            "--property",
            "Pmax=? [G got]",
        ]
        said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        self.assertIn("retry.prism: property, line 1, column 9: the operator G", said)

    def test_numbers_states_breadth_first_on_any_cores(self):
        order, seen = [(0,) * 4], set()
        for state in order:
            for i in range(4):
                after = (*state[:i], state[i] + 1, *state[i + 1 :])
                if state[i] < 11 and after not in seen:
                    seen.add(after)
                    order.append(after)
        alone, together = (solve(counters(4, 11, 13), "--cores", cores) for cores in "17")
        self.assertEqual([tuple(state[13:]) for state in alone["states"]], order)
        self.assertEqual(alone, together)
        for state, value in zip(order, alone["values"], strict=True):
            self.assertLessEqual(abs(value - 2 * (44 - sum(state))), alone["error_bound"])

    def test_finds_a_state_by_its_variables(self):
        answer = solve(
            {**counters(3, 20), "start": {"x0": 20, "x1": 0, "x2": 7}, "at": [[1, 2, 3]]}
        )
        self.assertAlmostEqual(answer["start_value"], 66, 6)
        self.assertAlmostEqual(answer["values"][0], 108, 6)

    def test_expands_states_with_very_many_outcomes(self):
        flip = "[flip] round < 2 -> 0.5 : (x0'=true) + 0.5 : (x0'=false);"
        lines = ["mdp module clock round : [0..2]; [flip] true -> (round'=min(round+1, 2));"]
        lines.append(f"endmodule module c0 x0 : bool; {flip} endmodule")
        lines += [f"module c{i} = c0 [x0=x{i}] endmodule" for i in range(1, 11)]
        heads = "&".join(f"x{i}" for i in range(11))
        answer = solve({"prism": lines, "property": f"Pmax=? [F {heads}]"}, "--cores", "2")
        self.assertEqual(len(answer["states"]), 1 + 2 * 2**11)
        self.assertAlmostEqual(answer["start_value"], 1 - (1 - 2**-11) ** 2, 12)

    def test_reports_the_fault_of_the_first_state_on_any_cores(self):
        request = counters(4, 30)
        request["prism"].append("module odd z : [0..1]; [] x0+x1+x2+x3 = 25 -> (z'=2); endmodule")
        for cores in "17":
            message = run(request, "--cores", cores).stderr
            self.assertIn("z would become 2, outside its range 0..1, when x0 = 25, x1 = 0", message)

    def test_obeys_the_limits_on_time_and_memory(self):
        request = {"prism": ENDLESS, "property": "Pmax=? [F x < 0]"}
        self.assertIn("time limit", run(request, "--time-limit", "0.1").stderr)
        self.assertIn("memory budget", run(request, "--memory", "64MiB").stderr)

    def test_the_manual_gives_what_it_says(self):
        page = (ROOT / "docs/checkers.md").read_text()
        command, value = re.findall(
            r"```sh\nmdpd (.*)\n```\n\n`start_value` is then ([\d.]+)", page
        )[0]
        answer = subprocess.check_output(f"{BINARY} {command}", shell=True, cwd=ROOT)
        self.assertAlmostEqual(json.loads(answer)["start_value"], float(value), 9)
        broken = {"prism": RETRY.replace("left > 1", "left > 0"), "property": "Pmax=? [F got]"}
        self.assertIn(re.findall(r"column \d+: (used would.*)", page)[0], run(broken).stderr)


class Serving(Served):
    def test_a_stored_model_takes_other_properties_and_constants(self):
        model = self.post("/models", prism=RETRY, properties='"got": Pmax=? [F got]')["id"]
        for more, value in [
            ({}, 0.992),
            ({"parameters": {"tries": 1}}, 0.8),
            ({"property": "Pmin=? [F<=1 got]"}, 0.8),
            ({"property": 'Rmin=? [F "over"]'}, 1.24),
            ({"horizon": 1}, 3),
        ]:
            self.assertAlmostEqual(self.post("/solve", model=model, **more)["start_value"], value)

    def test_the_other_operations_work(self):
        asked = {"prism": RETRY, "property": "Pmax=? [F got]"}
        policy = self.post("/solve", **{**asked, "property": "Pmin=? [F got]"})["policy"]
        self.assertAlmostEqual(self.post("/evaluate", **asked, policy=policy)["start_value"], 0.98)
        simulated = self.post("/simulate", **asked, policy=policy, episodes=20000, seed=1)
        self.assertAlmostEqual(simulated["mean"], 0.98, delta=0.005)
        swept = self.post("/sweep", prism=RETRY, gammas=[0, 0.5])["results"]
        self.assertAlmostEqual(swept[0]["start_value"], 3)
        scenarios = [{"parameters": {"loss": 0.5}}, {"property": "Pmin=? [F got]"}]
        results = self.post("/batch", **asked, scenarios=scenarios)["results"]
        self.assertEqual([round(result["start_value"], 9) for result in results], [0.95, 0.98])

    def test_a_job_is_cancelled_while_it_explores(self):
        job = "/jobs/" + self.post("/jobs", prism=ENDLESS, property="Pmax=? [F x < 0]")["id"]

        def state():
            return self.server.send("GET", job).json()["state"]

        wait_until(lambda: state() == "running")
        self.server.send("POST", job + "/cancel")
        wait_until(lambda: state() != "running")
        self.assertEqual(state(), "cancelled")
