"""How quickly the dashboard responds, in Chromium. tests/browser/timings.js drives it."""

from __future__ import annotations

import json
import os
import statistics
import subprocess

from harness import BINARY, ROOT, Table, show_seconds


def run() -> None:
    command = ["make", "--silent", "--no-print-directory", "bench-browser"]
    environment = os.environ | {"MDPD_BINARY": str(BINARY.resolve())}
    output = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    table = Table("The dashboard", "What", "Median", "Longest")
    for row in (json.loads(line) for line in output.splitlines() if line.startswith("{")):
        seconds = [milliseconds / 1000 for milliseconds in row["milliseconds"]]
        table.add(row["name"], show_seconds(statistics.median(seconds)), show_seconds(max(seconds)))
