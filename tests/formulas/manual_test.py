"""Runs the blocks of the language's two pages in order.

An `mdpd NAME` block is saved as NAME, and an `sh` block is run. A `json` or `text` block shows what
the block before it gives; for a model, that is its solution. Numbers must match to the digits
shown, and a list that ends in `...` is the start of a longer one.
"""

import json
import re
import subprocess
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

from server import BINARY, ENVIRONMENT, PATIENCE, ROOT, serve

BLOCK = re.compile(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)


def shows(shown, found):
    if isinstance(shown, dict):
        return all(key == "..." or key in found and shows(shown[key], found[key]) for key in shown)
    if isinstance(shown, list):
        if shown[-1:] == ["..."]:
            shown, found = shown[:-1], found[: len(shown) - 1]
        return len(shown) == len(found) and all(map(shows, shown, found))
    if isinstance(shown, Decimal):
        return abs(float(shown) - found) <= 0.51 * 10 ** shown.as_tuple().exponent
    return shown == found


def parse_shown(text):
    text = re.sub(r"\.\.\.\]", '"..."]', re.sub(r"\.\.\.\}", '"...": 0}', text))
    return json.loads(text, parse_float=Decimal)


class Manual(unittest.TestCase):
    def run_script(self, script, home, server):
        script = script.replace("localhost:8080", f"127.0.0.1:{server.port}")
        self.assertNotIn("8080", script)
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=home,
            env=ENVIRONMENT | {"PATH": f"{BINARY.parent}:{ENVIRONMENT['PATH']}"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, f"{script}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    def check_page(self, page):
        blocks = BLOCK.findall((ROOT / page).read_text())
        self.assertGreater(len(blocks), 3)
        with serve() as server, tempfile.TemporaryDirectory() as home:
            Path(home, "docs").symlink_to(ROOT / "docs")
            for kind, name, text in blocks:
                if kind == "mdpd":
                    Path(home, name or "model.mdpd").write_text(text)
                    output = self.run_script(f"mdpd solve {name or 'model.mdpd'}", home, server)
                elif kind == "sh":
                    output = self.run_script(text, home, server)
                elif kind == "json":
                    self.assertTrue(shows(parse_shown(text), json.loads(output)), text + output)
                else:
                    self.assertIn(" ".join(text.split()), " ".join(output.split()))

    def test_tutorial(self):
        self.check_page("docs/formulas-tutorial.md")

    def test_reference(self):
        self.check_page("docs/formulas.md")

    def test_logit_choice_and_uncertain_probabilities(self):
        self.check_page("docs/logit.md")
        self.check_page("docs/uncertainty.md")

    def test_reference_lists_every_example(self):
        listed = re.findall(r"\(examples/(.+?\.mdpd)\)", (ROOT / "docs/formulas.md").read_text())
        shipped = (ROOT / "docs/examples").glob("*.mdpd")
        self.assertEqual(set(listed), {file.name for file in shipped})

    def test_readme_shows_the_file_that_it_posts(self):
        shown = [
            text
            for kind, _, text in BLOCK.findall((ROOT / "README.md").read_text())
            if kind == "mdpd"
        ]
        self.assertEqual(shown, [(ROOT / "docs/examples/inventory.mdpd").read_text()])
