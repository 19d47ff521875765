"""Runs the `sh` blocks of the README and of the command line's page.

Port 8080 may be in use, so MDPD_LISTEN moves `make run` to a free one, which replaces it in the
commands. Other targets of make are only looked up, since this runs within them. A block that cannot
run here is marked by a line before it: <!-- not run: REASON -->.
"""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from server import ENVIRONMENT, PATIENCE, ROOT, running

BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?```sh\n((?s:.*?))```\n+(?:```json\n((?s:.*?))```)?")
MAKE = re.compile(r"^make\b *([a-z-]*).*\n", re.MULTILINE)


class Commands(unittest.TestCase):
    def run_script(self, script: str, home: str) -> str:
        script = script.replace("localhost:8080", self.environment["MDPD_LISTEN"])
        self.assertNotIn("8080", script)
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, f"{script}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    def check_page(self, page: str, home: str) -> None:
        targets = subprocess.check_output(["make", "help"], cwd=ROOT, text=True)
        blocks = BLOCK.findall((ROOT / page).read_text())
        self.assertTrue(blocks)
        for marked, script, shown in blocks:
            for target in MAKE.findall(script):
                self.assertIn(f"make {target or 'all'} ", targets)
            if not marked:
                output = self.run_script(MAKE.sub("", script), home)
                for key in re.findall(r'"\w+":', shown):
                    self.assertIn(key, output, script)

    def test_every_command_works(self) -> None:
        self.assertIn("\nmake run\n", (ROOT / "README.md").read_text())
        # Without the outer make's flags, and with what a newcomer's shell would have.
        fresh = {"MAKEFLAGS": "", "MAKELEVEL": "0", "MDPD_LOG_LEVEL": "warning"}
        with running(["make", "-s", "run"], fresh) as server, tempfile.TemporaryDirectory() as home:
            # A copy of the top level, so that the files which commands write stay out of the tree.
            for entry in ROOT.glob("[!.]*"):
                Path(home, entry.name).symlink_to(entry)
            Path(home, ".curlrc").write_text("fail-with-body\n")
            self.environment = ENVIRONMENT | {
                "CURL_HOME": home,
                "MDPD_LISTEN": f"127.0.0.1:{server.port}",
                "PATH": f"{ROOT}/build:{ENVIRONMENT['PATH']}",
            }
            for page in ("README.md", "docs/cli.md"):
                with self.subTest(page):
                    self.check_page(page, home)
