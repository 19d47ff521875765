"""What other people's programs make of the server."""

import json
import os
import subprocess
import unittest
import urllib.error
import urllib.request

import requests

from server import PATIENCE, ROOT, serve

OVERSIZED = b" " * 50_000_000


class RefusedBody(unittest.TestCase):
    """Python's clients send a whole body before they read, and lose a reply that closes on them."""

    def setUp(self) -> None:
        self.url = self.enterContext(serve("--max-body", "1MB")).url + "/solve"

    def test_urllib_gets_the_413(self) -> None:
        for body in (OVERSIZED, iter([OVERSIZED])):
            with self.assertRaises(urllib.error.HTTPError) as caught:
                urllib.request.urlopen(self.url, body, PATIENCE)
            with caught.exception as refusal:
                self.assertEqual(refusal.code, 413)
                self.assertIn("--max-body", json.load(refusal)["detail"])

    def test_requests_gets_the_413(self) -> None:
        for body in (OVERSIZED, iter([OVERSIZED])):
            self.assertEqual(requests.post(self.url, body, timeout=PATIENCE).json()["status"], 413)

    def test_curl_gets_the_413(self) -> None:
        for flags in (["--data-binary", "@-"], ["-X", "POST", "-T", "-"]):
            reply = subprocess.check_output(["curl", "-qsS", *flags, self.url], input=OVERSIZED)
            self.assertEqual(json.loads(reply)["status"], 413)


class Prometheus(unittest.TestCase):
    def test_promtool_accepts_the_metrics(self) -> None:
        with serve() as server:
            request = (ROOT / "docs/examples/frozenlake.json").read_bytes()
            for path in ("/solve", "/jobs", "/models", '/"unknown"'):
                server.send("POST", path, request)
            metrics = server.send("GET", "/metrics").body
        self.assertIn(b'requests_total{method="POST",route="/solve",status="200"} 1\n', metrics)
        subprocess.run([os.environ["PROMTOOL"], "check", "metrics"], input=metrics, check=True)
