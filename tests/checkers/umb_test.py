"""UMB: a file that Storm wrote, the format's defaults, and files that are refused."""

import gzip
import io
import json
import lzma
import math
import tarfile
from pathlib import Path
from urllib.parse import urlencode

from served import Served
from umb_file import DOUBLE, NUMBER_TYPES, bits, describe, integers, numbers, pack, ranges

# Storm's export of docs/examples/retry.prism, with a label "got".
RETRY = Path(__file__).with_name("retry.umb").read_bytes()
STATES = [[], [{0: 1}, {0: 0.5, 2: 0.5}], [{0: 1}]]
PAID = "annotations/rewards/pay/{}/values.bin"


def small(part="choices", amounts=(1, 2, 4), kind=DOUBLE):
    """State 0 has no choice, so that the rows of the others are not the file's choices."""
    index, files = describe(STATES)
    index["annotations"] = {"rewards": {"pay": {"applies-to": [part], "type": kind}}}
    files["state-is-initial.bin"] = bits([1], 3)
    return index, files | {PAID.format(part): numbers(amounts, kind)}


class Umb(Served):
    def ask(self, body, path="/solve", **options):
        return self.server.send("POST", f"{path}?{urlencode(options)}", body).json()

    def assert_refused(self, body, words):
        self.assertIn(words, self.ask(body, gamma=0.5).get("detail", ""))

    def test_a_file_of_storm(self):
        answer = self.ask(RETRY, property='Pmax=? [F "got"]')
        self.assertAlmostEqual(answer["start_value"], 1 - 0.2**3, 12)
        self.assertEqual(answer["policy"][0], "send")
        answer = self.ask(RETRY, property='R{"energy"}min=? [F "over"]')
        self.assertAlmostEqual(answer["start_value"], 1 + 0.2 + 0.2**2, 12)

    def test_its_reward_structures_are_measures(self):
        self.assertEqual(self.ask(RETRY, "/validate")["measure_names"], ["energy"])
        answer = self.ask(RETRY, property='Pmax=? [F "got"]', measures="energy")
        self.assertAlmostEqual(answer["start_measures"]["energy"], 1.24, 12)

    def test_a_stored_file_takes_any_property(self):
        model = self.ask(RETRY, "/models")["id"]
        answer = self.post("/solve", model=model, property='Pmin=? [F "got"]')
        self.assertAlmostEqual(answer["start_value"], 1 - 0.2 * 0.1, 12)

    def test_rewards_keep_their_place_after_a_state_with_no_choice(self):
        for kind in NUMBER_TYPES:
            for part, amounts, values in [
                ("states", (0, -1.5, 4), [0, 0.5, 4]),
                ("choices", (1, -0.25, 4), [0, 1.75, 4]),
                ("branches", (1, -3, 8, 4), [0, 4.5, 4]),
            ]:
                answer = self.ask(pack(*small(part, amounts, kind), folder="./"), gamma=1)
                for got, value in zip(answer["values"], values, strict=True):
                    self.assertAlmostEqual(got, value, 12, (kind, part))
                self.assertEqual(answer["start_value"], answer["values"][1])

    def test_actions_by_string_and_by_number(self):
        index, files = small()
        index["transition-system"]["#choice-actions"] = 8
        files["actions/choices/values.bin"] = integers([0, 7, 1], "I")
        self.assertEqual(self.ask(pack(index, files), gamma=1)["policy"][1:], [7, 1])
        names = [b"stop", b"", *[b"unused"] * 5, "très".encode()]
        files["actions/choices/strings.bin"] = b"".join(names)
        files["actions/choices/string-mapping.bin"] = ranges(names)
        self.assertEqual(self.ask(pack(index, files), gamma=1)["policy"][1:], ["très", 0])

    def test_a_transition_system_needs_only_its_targets(self):
        index, files = describe([[{1: 1}], [{2: 1}], [{2: 1}]])
        del index["transition-system"]["branch-probability-type"]
        index["annotations"] = {"aps": {"end": {}}}
        files = {"branch-to-target.bin": files["branch-to-target.bin"]}
        files["annotations/aps/end/states/values.bin"] = bits([2], 3)
        self.assertEqual(
            self.ask(pack(index, files), property='Tmin=? [F "end"]')["start_value"], 2
        )

    def test_other_models_are_refused_by_name(self):
        for change, words in [
            ({"time": "stochastic"}, "CTMC"),
            ({"#players": 2}, "a game"),
            ({"#observations": 2}, "POMDP"),
            ({"branch-probability-type": {"type": "double-interval"}}, "double-interval"),
            ({"branch-probability-type": {"type": "rational", "size": 96}}, "96 bits"),
            ({"#states": 2**40}, "too short"),
            ({"#choices": 1.5}, "whole number"),
        ]:
            index, files = small()
            index["transition-system"] |= change
            self.assert_refused(pack(index, files), words)
        index, files = small()
        self.assert_refused(pack(index | {"format-version": 2}, files), "version 2")

    def test_a_fault_names_its_array_or_its_state(self):
        for name, data, words in [
            ("state-to-choices.bin", integers([0, 2, 1, 3]), "must rise from 0 to 3"),
            ("branch-to-target.bin", integers([0, 0, 2]), "has 24 bytes"),
            ("branch-to-target.bin", integers([0, 0, 2**32, 0]), "leads to state 4294967296"),
            ("branch-to-probability.bin", numbers([1, 0.5, 0.4, 1]), "0.9"),
            (PAID.format("choices"), numbers([1, math.inf, 0]), "entry 1 of annotations/"),
            ("index.json", b"{\n\n,", "line 3"),
        ]:
            index, files = small()
            self.assert_refused(pack(index, files | {name: data}), words)

    def test_a_damaged_file_is_refused(self):
        self.assert_refused(pack(*small(), "xz")[:-9], "damaged or cut off")
        self.assert_refused(pack(*small())[:1540], "damaged or cut off")
        self.assert_refused(pack(*small(), folder="model/"), "no index.json at its top")
        self.assert_refused(json.dumps({"umb": "text"}).encode(), "send the file itself")

    def test_lost_files_are_not_taken_for_absent_ones(self):
        whole = pack(*small())
        with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
            starts = [member.offset for member in archive]
        for at in starts[1:]:
            self.assert_refused(whole[:at], "damaged or cut off")
            self.assert_refused(gzip.compress(whole[:at]), "damaged or cut off")
            for wiped in 512, 1024:
                body = whole[:at] + bytes(wiped) + whole[at + wiped :]
                if any(body[at:]):
                    self.assert_refused(body, "damaged or cut off")

    def test_xz_packs_any_other_file_too(self):
        body = lzma.compress(json.dumps({"transitions": [[0, 0, 0, 1, 1]]}).encode())
        self.assertAlmostEqual(self.ask(body, gamma=0.5)["values"][0], 2)
