"""Random models written in each explicit format, against the same model given as rows."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import umb_file

BINARY = os.environ.get("MDPD_BINARY", "build/mdpd")
SEEDS = int(os.environ.get("MDPD_TEST_SEEDS", "25"))


class Model:
    """`rows[state][choice]` maps each next state to its probability."""

    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.n, self.is_chain = rng.randint(2, 9), seed % 4 == 0
        states = range(self.n)
        self.width = 1 if self.is_chain else rng.randint(2, 3)
        self.rows = [[self.row() for _ in range(self.width)] for _ in states]
        self.by_state = [rng.choice([0, 0, 1.5]) for _ in states]
        self.by_choice = [[rng.choice([0, 0, 2]) for _ in rows] for rows in self.rows]
        self.goal, self.start = rng.sample(states, rng.randint(1, 2)), rng.choice(states)

    def row(self):
        chances = self.rng.choice([[1], [0.5, 0.5], [0.125, 0.875]])
        places = sorted(self.rng.sample(range(self.n), len(chances)))
        return dict(zip(places, chances, strict=True))

    def outcomes(self):
        for state, rows in enumerate(self.rows):
            for choice, row in enumerate(rows):
                yield from ((state, choice, to, chance) for to, chance in row.items())

    def reward(self, state, choice):
        return self.by_state[state] + self.by_choice[state][choice]

    def labels(self, state):
        return ["init"] * (state == self.start) + ["goal"] * (state in self.goal)

    def labelled_forms(self):
        return self.as_drn, self.as_umb, self.as_storm, self.as_prism

    def as_rows(self):
        rows = [[*one, self.reward(*one[:2])] for one in self.outcomes()]
        return {"m.json": json.dumps({"transitions": rows, "start": self.start})}

    def as_drn(self):
        lines = [f"@type: {'DTMC' if self.is_chain else 'MDP'}", "@parameters", ""]
        lines += ["@reward_models", "cost other ", "@nr_states", str(self.n)]
        lines += ["@nr_choices", str(self.n * self.width), "@model"]
        for state, rows in enumerate(self.rows):
            lines += [" ".join([f"state {state} [{self.by_state[state]}, 7]", *self.labels(state)])]
            for choice, row in enumerate(rows):
                lines += [f"\taction {choice} [{self.by_choice[state][choice]}, 0]"]
                lines += [f"\t\t{to} : {chance}" for to, chance in row.items()]
        return {"m.drn": "\n".join(lines) + "\n"}

    def as_umb(self):
        """In any of its types of number and its packings, with a reward in any of its parts."""
        kind = self.rng.choice(umb_file.NUMBER_TYPES)
        rows = [row for rows in self.rows for row in rows]
        paid = [amount for amounts in self.by_choice for amount in amounts]
        part = self.rng.choice(["choices", "branches"])
        if part == "branches":
            paid = [amount for amount, row in zip(paid, rows, strict=True) for _ in row]
        index, files = umb_file.describe(self.rows, kind, self.is_chain)
        index["annotations"] = {
            "aps": {"a0": {"alias": "goal", "applies-to": ["states"], "type": {"type": "bool"}}},
            "rewards": {"cost": {"applies-to": ["states", part], "type": kind}},
        }
        files |= {
            "state-is-initial.bin": umb_file.bits([self.start], self.n),
            "annotations/aps/a0/states/values.bin": umb_file.bits(self.goal, self.n),
            "annotations/rewards/cost/states/values.bin": umb_file.numbers(self.by_state, kind),
            f"annotations/rewards/cost/{part}/values.bin": umb_file.numbers(paid, kind),
        }
        return {"m.umb": umb_file.pack(index, files, self.rng.choice(["", "gz", "xz"]))}

    def lists(self):
        def line(state, choice, to, amount):
            return f"{state} {'' if self.is_chain else f'{choice} '}{to} {amount}"

        paid = [(*one[:3], self.by_choice[one[0]][one[1]]) for one in self.outcomes()]
        return {
            "m.tra": [line(*one) for one in self.outcomes()],
            "m.srew": [f"{state} {amount}" for state, amount in enumerate(self.by_state)],
            "m.trew": [line(*one) for one in paid],
        }

    def as_storm(self):
        files = self.lists()
        files["m.tra"].insert(0, "dtmc" if self.is_chain else "mdp")
        files["m.lab"] = ["#DECLARATION", "init goal", "#END"]
        files["m.lab"] += [
            " ".join([str(s), *self.labels(s)]) for s in range(self.n) if self.labels(s)
        ]
        return {name: "\n".join(lines) + "\n" for name, lines in files.items()}

    def as_prism(self):
        """Shuffled, and with the line ends of Windows."""
        files = self.lists()
        for name, lines in files.items():
            self.rng.shuffle(lines)
            choices = "" if self.is_chain or name == "m.srew" else f" {self.n * self.width}"
            lines.insert(0, f"{self.n}{choices} {len(lines)}")
        files["m.lab"] = ['0="init" 1="deadlock" 2="goal"', f"{self.start}: 0"]
        files["m.lab"] += [f"{state}: 2" for state in self.goal]
        return {name: "\r\n".join(lines) for name, lines in files.items()}

    def as_cassandra(self):
        """Each row overrides others, in one of the ways that the format has."""
        lines = [f"states: {self.n} actions: {self.width} values: reward", f"start: {self.start}"]
        lines += ["T: * uniform", "R: * : * : * 9 # a comment", "T: 0 identity"]
        for state, rows in enumerate(self.rows):
            for choice, row in enumerate(rows):
                pair, paid = f"{choice} : {state}", self.reward(state, choice)
                if self.rng.random() < 0.5:
                    lines += [f"T: {pair}", " ".join(str(row.get(to, 0)) for to in range(self.n))]
                    lines += [f"R: {pair} : * : * {paid}"]
                else:
                    lines += [f"T: {pair} : * 0", *(f"T:{pair}:{to} {row[to]}" for to in row)]
                    lines += [f"R: {pair}", f"{paid} " * self.n]
        return {"m.mdp": "\n".join(lines)}


def solve(files, *flags):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode() if isinstance(text, str) else text)
        paths = [Path(folder, name) for name in files]
        done = subprocess.run([BINARY, "solve", *paths, *flags], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    return [float(value) for value in [*answer["values"], answer["start_value"]]]


class Explicit(unittest.TestCase):
    def assert_close(self, got, wanted, note):
        for one, other in zip(got, wanted, strict=True):
            self.assertAlmostEqual(one, other, 5, note)

    def test_each_format_gives_the_values_of_its_rows(self):
        for seed in range(SEEDS):
            model = Model(seed)
            wanted = solve(model.as_rows(), "--gamma", "0.9")
            for write in *model.labelled_forms(), model.as_cassandra:
                self.assert_close(solve(write(), "--gamma", "0.9"), wanted, (seed, write))

    def test_a_property_is_the_question_that_the_options_ask(self):
        for seed in range(SEEDS):
            model = Model(seed)
            way = ["min", "max"][seed // 2 % 2]
            asked, flags = [
                (f'P{way}=? [F "goal"]', ["--criterion", "reach"]),
                (f'R{way}=? [F "goal"]', ["--gamma", "1"]),
                (f'P{way}=? [F<=3 "goal"]', ["--criterion", "reach", "--horizon", "3"]),
            ][seed % 3]
            flags += ["--objective", f"{way}imize"]
            wanted = solve(model.as_rows(), "--goal", json.dumps(model.goal), *flags)
            self.assert_close(solve(model.as_drn(), "--goal", "goal", *flags), wanted, seed)
            for write in model.labelled_forms():
                self.assert_close(solve(write(), "--property", asked), wanted, (seed, write))
