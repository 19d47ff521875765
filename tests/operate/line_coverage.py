"""Sums gcov's counts by folder of src, and lists the lines that never ran in uncovered.txt."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

LEAST_SHARE = 0.9


def read_lines(build: Path) -> dict[tuple[str, int], bool]:
    """Whether each line ran. One in a header counts once, wherever it was compiled."""
    notes = sorted((build / "obj/src").rglob("*.gcno"))
    reports = subprocess.check_output(["gcov", "--json-format", "--stdout", *notes])
    ran: dict[tuple[str, int], bool] = {}
    for file in (file for text in reports.splitlines() for file in json.loads(text)["files"]):
        if file["file"].startswith("src/") and Path(file["file"]).exists():
            for line in file["lines"]:
                place = file["file"], line["line_number"]
                ran[place] = ran.get(place, False) or line["count"] != 0
    return ran


def main(build: Path) -> bool:
    ran = read_lines(build)
    lines, covered = Counter[str](), Counter[str]()
    for (path, _), has_run in ran.items():
        for part in ("/".join(Path(path).parts[:2]), "all"):
            lines[part] += 1
            covered[part] += has_run
    for part in sorted(lines):
        print(f"{part:14} {covered[part] / lines[part]:6.1%} of {lines[part]:5} lines")
    missed = (f"{path}:{number}\n" for path, number in sorted(ran) if not ran[path, number])
    (build / "uncovered.txt").write_text("".join(missed))
    return covered["all"] >= LEAST_SHARE * lines["all"]


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else f"That is below {LEAST_SHARE:.0%}.")
