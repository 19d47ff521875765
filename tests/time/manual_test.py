"""The examples of docs/time.md, as they are printed."""

import json
import re

from served import Served
from server import ROOT

PAGE = (ROOT / "docs/time.md").read_text()


class Manual(Served):
    def test_each_table_has_its_answer(self):
        found = re.findall(r"```csv\n(.*?)```\n\nWith `(.*?)`, the answer has `(.*?)`", PAGE, re.S)
        self.assertEqual(len(found), PAGE.count("```csv"))
        for table, query, members in found:
            answer = self.server.send("POST", f"/solve{query}", table.encode()).json()
            self.assertEqual(answer, answer | json.loads(f"{{{members}}}"))

    def test_the_machine_earns_what_a_cycle_does(self):
        formulas = re.search(r"```mdpd\n(.*?)```", PAGE, re.S)[1]
        answer = self.post("/solve", formulas=formulas)
        self.assertAlmostEqual(answer["gain"][0], (100 * 30 - 5 * 40) / 105, delta=1e-6)
