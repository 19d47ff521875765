"""Good requests with a part left out, reshaped or borrowed from another are answered or refused.

A fuzzer of bytes seldom spells one form's key beside another's, which is where readers meet.
"""

import json
import os
import random
import unittest

from server import ROOT, serve

TRIALS = int(os.environ.get("TRIALS", "30000"))
SEED = int(os.environ.get("SEED", "1"))
LARGEST_CASE = 3000
SHAPES = [None, 0, 1, -1, 0.5, "", "a", True, {}, [], [0], [0.5, 0.5], [[]], [[1]], [[[1]]], [None]]


def good_requests():
    for path in sorted((ROOT / "tests/cases").glob("*.json")):
        for case in json.loads(path.read_text()):
            request = case.get("request")
            is_good = isinstance(request, dict) and case["expect"].get("http", 200) == 200
            if is_good and len(json.dumps(request)) < LARGEST_CASE:
                yield case.get("path", "/solve"), request


def reshaped(value, rng):
    if isinstance(value, list | dict) and value and rng.random() < 0.5:
        place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        if rng.random() < 0.3:
            del copy[place]
        else:
            copy[place] = reshaped(copy[place], rng)
        return copy
    inner = value[:1] if isinstance(value, list) else []
    return rng.choice([rng.choice(SHAPES), [value], *inner])


def altered(request, parts, rng):
    request = dict(request)
    for _ in range(rng.choice([1, 1, 2, 3])):
        own, other = rng.choice([*request] or ["gamma"]), rng.choice([*parts])
        match rng.randrange(5):
            case 0:
                request.pop(own, None)
            case 1:
                request[own] = reshaped(request.get(own), rng)
            case 2:
                request[other] = request.pop(own, None)
            case 3:
                request[other] = rng.choice(parts[other])
            case 4:
                request[other] = reshaped(rng.choice(parts[other]), rng)
    return request


class AlteredRequests(unittest.TestCase):
    def test_are_answered_or_refused(self):
        rng, cases, parts = random.Random(SEED), list(good_requests()), {}
        for _, request in cases:
            for key, value in request.items():
                parts.setdefault(key, []).append(value)
        with serve("--max-solve-time", "0.2", "--memory", "1GiB", "--max-answer", "4MB") as server:
            for _ in range(TRIALS):
                path, request = rng.choice(cases)
                if rng.random() < 0.3:
                    path = rng.choice(cases)[0]
                body = json.dumps(altered(request, parts, rng))
                try:
                    status = server.send("POST", path, body.encode()).status
                except ConnectionError:
                    self.fail(f"no reply from {path} to {body}")
                self.assertLess(status, 500, f"{path} {body}")


if __name__ == "__main__":
    unittest.main()
