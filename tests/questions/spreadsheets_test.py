"""Measures and times in tables as people head them, against values worked out by hand."""

import json
from urllib.parse import urlencode

from served import Served

# At gamma 0.5, Well is visited 4/3 times and Sick 4/9 times.
MOVES = "From,To,Probability\nWell,Well,50%\nWell,Sick,50%\nSick,Sick,50%\nSick,Dead,50%\nDead,,\n"
PAYOFFS = "State,Cost (£),QALYs,Life years\nWell,£300,0.9,1\nSick,£900,0.45,1\nDead,,,\n"
TOGETHER = (
    "From,To,Probability,Cost (£),QALYs,Life years\nWell,Well,0.5,300,0.9,1\n"
    "Well,Sick,0.5,300,0.9,1\nSick,Sick,0.5,900,0.45,1\nSick,Dead,0.5,900,0.45,1\nDead,,,,,\n"
)
EARNED = {"Cost (£)": 800, "QALYs": 1.4, "Life years": 16 / 9}
# Up for 5/6 of the time, and failing once in 120 hours.
MACHINE = "state,next,rate,{}\nup,down,0.01,30\ndown,up,0.05,0\n"
COHORT = {"gamma": 0.5, "start": "Well"}


class Spreadsheets(Served):
    def send(self, tables, options, path="/solve"):
        part = (
            '--edge\r\nContent-Disposition: form-data; name="file"; filename="{}.csv"\r\n\r\n{}\r\n'
        )
        body = "".join(part.format(*each) for each in enumerate(tables)) + "--edge--\r\n"
        kind = "multipart/form-data; boundary=edge"
        return self.server.send("POST", f"{path}?{urlencode(options)}", body.encode(), kind)

    def answer(self, tables, options, path="/solve"):
        reply = self.send(tables, options, path)
        self.assertLess(reply.status, 300, reply.body)
        return reply.json()

    def refusal(self, tables, options):
        reply = self.send(tables, options)
        self.assertEqual(reply.status, 422, reply.body)
        return reply.json()["detail"]

    def check_earned(self, answer, value):
        self.assertAlmostEqual(answer["start_value"], value)
        self.assertEqual(answer["start_measures"].keys(), EARNED.keys())
        for name, earned in EARNED.items():
            self.assertAlmostEqual(answer["start_measures"][name], earned)

    def test_a_measure_is_named_without_its_unit_or_spaces(self):
        options = COHORT | {"weights.life_years": 900, "weights.cost": -1}
        for tables in ([TOGETHER], [MOVES, PAYOFFS], [PAYOFFS, MOVES]):
            self.check_earned(self.answer(tables, options), 800)
        answer = self.answer([TOGETHER], options | {"measures": "LifeYears"})
        self.assertEqual(list(answer["start_measures"]), ["Life years"])

    def test_a_column_that_is_the_action_does_not_pass_for_a_measure(self):
        for weight, fault in (("probability", "sum to 2"), ("count", "columns.action=price")):
            table = f"s,price,sp,{weight},gain\na,1,a,1,3\na,2,a,1,5\n"
            self.assertIn(fault, self.refusal([table], {"gamma": 0.5, "weights.gain": 1}))

    def test_the_models_own_is_also_reward_or_cost(self):
        table = "s,sp,p,r,wear\na,a,1,3,1\n"
        answer = self.answer([table], {"gamma": 0.5, "weights.reward": 2, "weights.wear": -1})
        self.assertAlmostEqual(answer["values"][0], 10)
        self.assertIn('no measure "cost"', self.refusal([table], {"gamma": 0.5, "weights.cost": 1}))

    def test_a_name_that_fits_two_is_refused(self):
        table = "s,sp,p,QALY (patient),QALY (carer)\na,a,1,3,1\n"
        self.assertIn("QALY (carer)", self.refusal([table], {"gamma": 0.5, "weights.qaly": 1}))
        answer = self.answer([table], {"gamma": 0.5, "weights.qaly (carer)": 1})
        self.assertAlmostEqual(answer["values"][0], 2)

    def test_measures_beside_the_rewards_are_stored(self):
        stored = self.answer([MOVES, PAYOFFS], {}, "/models")["id"]
        self.check_earned(self.post("/solve", model=stored, weights={"qalys": 10}, **COHORT), 14)
        self.assertIn("weights", self.refusal([MOVES, PAYOFFS], COHORT))

    def test_measures_beside_the_rewards_go_by_their_key(self):
        moves = "state,action,next,probability\na,rest,a,1\na,work,a,1\n"
        payoffs = "state,action,reward,cost\na,work,5,2\n"
        options = {"gamma": 0.5, "start": "a", "constraints.cost.at_most": 1}
        answer = self.answer([moves, payoffs], options)
        self.assertAlmostEqual(answer["start_value"], 2.5)
        self.assertAlmostEqual(answer["shadow_prices"][0], 2.5)
        twice = payoffs + "a,work,5,3\n"
        self.assertIn('two values of "cost"', self.refusal([moves, twice], options))

    def test_a_terminal_states_measure_is_its_worth_or_is_refused(self):
        payoffs = PAYOFFS.replace("Dead,,,", "Dead,0,9,0")
        options = COHORT | {"weights.qalys": 1}
        self.assertAlmostEqual(self.answer([MOVES, payoffs], options)["start_value"], 2.4)
        tables = [MOVES.replace("Dead,,\n", ""), payoffs]
        self.assertIn("never pay", self.refusal(tables, options | {"terminal": "Dead"}))

    def test_a_name_says_whether_a_measure_is_paid_by_time(self):
        by_time = ["Holding rate (EUR)", "HoldingRate", "fuel_per_hour", "Fuel (l/h)"]
        by_jump = ["substrate", "fee per visit", "Rate of pay", "paper_time", "in/out"]
        for name in [*by_time, "wear per unit of time", *by_jump]:
            options = {"criterion": "average", f"weights.{name}": 1}
            gain = self.answer([MACHINE.format(name)], options)["gain"][0]
            self.assertAlmostEqual(gain, 0.25 if name in by_jump else 25, msg=name)

    def test_a_cost_by_the_hour_is_not_paid_by_the_step(self):
        for name in ("Cost (per hour)", "Cost ($/h)", "cost per hour"):
            table, options = MACHINE.format(name), {"criterion": "average"}
            self.assertIn(f"columns.cost_rate={name}", self.refusal([table], options))
            for role, gain in (("cost_rate", 25), ("cost", 0.25)):
                answer = self.answer([table], options | {f"columns.{role}": name})
                self.assertAlmostEqual(answer["gain"][0], gain)

    def test_a_rate_does_not_displace_a_probability(self):
        table = "s,a,sp,probability,rate,reward\na,x,a,0.75,2,1\na,x,b,0.25,2,0\nb,x,a,1,2,0\n"
        options = {"criterion": "average"}
        self.assertIn("columns.rate=null", self.refusal([table], options))
        for ignored, gain in (("rate", 0.6), ("probability", 1)):
            answer = self.answer([table], options | {f"columns.{ignored}": "null"})
            self.assertAlmostEqual(answer["gain"][0], gain)

    def test_a_duration_in_hours_and_minutes_is_refused(self):
        table = "s,sp,p,r,duration\na,a,1,3,0:30:00\n"
        self.assertIn('"0:30:00" is not a number', self.refusal([table], {"gamma": 0.5}))

    def test_weights_do_not_hide_a_setting(self):
        for name in ("discount", "Period", "cycle", "dt", "l1_radius"):
            table, options = f"s,sp,p,gain,{name}\na,a,1,3,0.5\n", {"gamma": 0.5, "weights.gain": 1}
            self.assertIn(f'"{name}" may change the answer', self.refusal([table], options))
            answer = self.answer([table], options | {"columns.state": "s"})
            self.assertEqual(answer["ignored_columns"], [name])

    def test_a_measure_that_is_neither_used_nor_reported_is_listed(self):
        options = {"gamma": 0.5, "weights.qalys": 1}
        for path, more in (
            ("/solve", {}),
            ("/simulate", COHORT),
            ("/solve", COHORT | {"l1_radius": 1}),
        ):
            answer = self.answer([TOGETHER], options | more, path)
            self.assertEqual(answer["ignored_columns"], ["Life years"])
        self.assertNotIn("ignored_columns", self.answer([TOGETHER], options | COHORT))

    def test_other_names_for_rates_and_intervals(self):
        table = MACHINE.format("reward_rate").replace(",rate,", ",Transition rate,")
        self.assertAlmostEqual(self.answer([table], {"criterion": "average"})["gain"][0], 25)
        for names in ("Lower bound,Upper bound", "p_min,p_max"):
            table = f"s,sp,{names},r\na,a,0.5,1,3\na,b,0,0.5,0\nb,b,1,1,0\n"
            self.assertAlmostEqual(self.answer([table], {"gamma": 0.5})["values"][0], 2)

    def test_a_simulation_runs_on_where_gamma_underflows(self):
        rows = [{"state": 0, "next": 0, "rate": 1e4, "reward": 1}]
        request = {"transitions": rows, "discount_rate": 1e3, "episodes": 400}
        answer = self.server.send("POST", "/simulate", json.dumps(request).encode()).json()
        self.assertLess(abs(answer["mean"] - 10), 4 * answer["standard_error"])
