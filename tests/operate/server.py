"""The real server on a free port of the loopback address, with the standard library alone."""

from __future__ import annotations

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MDPD_BINARY", ROOT / "build/mdpd")).resolve()
PATIENCE = 120
# For the programs that a check starts, and for the clients in this one.
os.environ["no_proxy"] = "*"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("MDPD_")}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def send(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> Reply:
        with self.connect() as connection:
            connection.request(method, path, body, {"Content-Type": kind})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def answers(self) -> bool:
        assert self.process.poll() is None, "the server has ended"
        try:
            return self.send("GET", "/healthz").status == 200
        except ConnectionError:
            return False

    def metric(self, name: str) -> float:
        return float(self.send("GET", "/metrics").body.split(f"\n{name} ".encode())[1].split()[0])

    def memory(self, kind: str) -> int:
        """Bytes, as the kernel counts them: VmRSS is resident now, and VmHWM at the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.findall(rf"{kind}:\s*(\d+)", status)[0])


def wait_until(condition: Callable[[], object]) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.02)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serve(*flags: str, binary: Path = BINARY) -> Iterator[Server]:
    """Fails unless the server ends cleanly."""
    with running([str(binary), "serve", "--log-level", "warning", *flags], {}) as server:
        yield server
    assert server.process.returncode == 0, f"the server ended with {server.process.returncode}"


@contextmanager
def running(command: Sequence[str], variables: Mapping[str, str]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        own = {"MDPD_LISTEN": f"127.0.0.1:{port}", "MDPD_DATA_DIR": folder}
        with subprocess.Popen(command, cwd=ROOT, env={**ENVIRONMENT, **own, **variables}) as child:
            try:
                server = Server(child, port)
                wait_until(server.answers)
                yield server
            finally:
                child.terminate()
