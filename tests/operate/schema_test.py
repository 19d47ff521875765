"""openapi.yaml is valid, and describes what the server takes and gives."""

import base64
import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openapi_spec_validator
import requests
import schemathesis
import yaml
from jsonschema import Draft202012Validator
from schemathesis.specs.openapi import checks

from server import PATIENCE, ROOT, serve, wait_until

DESCRIPTION = yaml.safe_load((ROOT / "openapi.yaml").read_text())
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
EFFORT = (
    "--max-examples 300"
    if os.environ.get("THOROUGH")
    else "--max-examples 20 --seed 1 --phases examples,fuzzing,stateful"
)


def cases() -> Iterator[dict[str, Any]]:
    for path in sorted((ROOT / "tests/cases").glob("*.json")):
        yield from json.loads(path.read_text())
    for path in sorted((ROOT / "docs/examples").glob("*.json")):
        yield {"name": path.name, "request": json.loads(path.read_text()), "expect": {}}


def body_of(case: dict[str, Any]) -> bytes:
    if "request" in case:
        return json.dumps(case["request"]).encode()
    return case["text"].encode() if "text" in case else base64.b64decode(case["base64"])


def route_of(case: dict[str, Any]) -> str:
    return case.get("path", "/solve").partition("?")[0]


class Description(unittest.TestCase):
    def test_is_valid_openapi_3_1(self) -> None:
        openapi_spec_validator.validate(
            DESCRIPTION, cls=openapi_spec_validator.OpenAPIV31SpecValidator
        )

    def test_allows_the_requests_that_the_server_takes(self) -> None:
        for case in cases():
            if "request" in case and case["expect"].get("http", 200) == 200:
                content = DESCRIPTION["paths"][route_of(case)]["post"]["requestBody"]["content"]
                schema = content["application/json"]["schema"] | {
                    "components": DESCRIPTION["components"]
                }
                # The description says once, in words, that a null option counts as left out.
                given = {key: value for key, value in case["request"].items() if value is not None}
                with self.subTest(case["name"]):
                    Draft202012Validator(schema).validate(given)


class Replies(unittest.TestCase):
    def setUp(self) -> None:
        # Generated requests may ask for any amount of work.
        limits = ("--max-solve-time", "0.5", "--memory", "1GiB", "--max-answer", "4MB")
        self.server = self.enterContext(serve(*limits))
        self.schema = schemathesis.openapi.from_dict(DESCRIPTION)

    def call(self, method: str, route: str, path: str, **arguments: Any) -> requests.Response:
        reply = requests.request(method, self.server.url + path, timeout=PATIENCE, **arguments)
        case = self.schema[route][method].Case(path_parameters={"id": "any"})
        case.validate_response(reply, checks=CHECKS)
        return reply

    def test_to_every_case_fit(self) -> None:
        for case in cases():
            with self.subTest(case["name"]):
                path, headers = case.get("path", "/solve"), case.get("headers")
                self.call("POST", route_of(case), path, data=body_of(case), headers=headers)

    def test_to_every_example_fit_directly_and_as_a_job(self) -> None:
        for operation in DESCRIPTION["components"]["schemas"]["Operation"]["enum"]:
            route = f"/{operation}"
            content = DESCRIPTION["paths"][route]["post"]["requestBody"]["content"]
            example = content["application/json"]["example"]
            with self.subTest(operation):
                self.assertEqual(self.call("POST", route, route, json=example).status_code, 200)
                self.follow_job(example | {"operation": operation})

    def follow_job(self, request: object) -> None:
        job = self.call("POST", "/jobs", "/jobs", json=request).headers["Location"]
        wait_until(lambda: self.call("GET", "/jobs/{id}", job).json()["finished_at"])
        self.assertEqual(self.call("GET", "/jobs/{id}/result", f"{job}/result").status_code, 200)
        self.call("GET", "/jobs", "/jobs?limit=1")
        self.call("POST", "/jobs/{id}/cancel", f"{job}/cancel")
        self.call("DELETE", "/jobs/{id}", job)

    def test_to_generated_requests_fit(self) -> None:
        names = ",".join(check.__name__ for check in CHECKS)
        flags = (
            f"--checks {names},use_after_free,ensure_resource_availability,unsupported_method "
            f"{EFFORT} --suppress-health-check all --warnings off "
            f"--no-color --no-shrink --request-timeout {PATIENCE} --url {self.server.url}"
        )
        command = [Path(sys.executable).with_name("schemathesis"), "run", ROOT / "openapi.yaml"]
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                [*command, *flags.split()], cwd=folder, capture_output=True, text=True
            )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        print(done.stdout[done.stdout.index("Test cases:") :])
