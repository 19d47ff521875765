"""Keeps the manual's tables in step with the program."""

import re
import subprocess
import unittest

from server import BINARY, ROOT, serve


class Manual(unittest.TestCase):
    def test_flag_tables_say_what_help_says(self) -> None:
        for command, page in (("serve", "docs/operations.md"), ("solve", "docs/cli.md")):
            shown = subprocess.check_output([BINARY, command, "--help"], text=True)
            flags = re.findall(r"^  (--.+?) {2,}(.+?)(?: \(default: (.+)\))?$", shown, re.MULTILINE)
            table = re.findall(
                r"^\| `(--.+)` \| (.+) \| (.*?) ?\|$", (ROOT / page).read_text(), re.MULTILINE
            )
            self.assertGreater(len(flags), 5)
            self.assertEqual([(name.replace("\\", ""), *rest) for name, *rest in table], flags)

    def test_every_metric_is_described(self) -> None:
        with serve() as server:
            names = re.findall(r"# TYPE (\w+)", server.send("GET", "/metrics").body.decode())
        page = (ROOT / "docs/operations.md").read_text()
        self.assertGreater(len(names), 20)
        self.assertEqual([name for name in names if f"`{name}`" not in page], [])
