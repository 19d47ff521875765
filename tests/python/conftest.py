import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import mdpd
import numpy as np
import pytest

# A shell's background job ignores Ctrl-C, and so would these tests and their children.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "docs/examples"

# Stay for 1, or move on for nothing to a state that pays 4 for ever.
Q = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
R = np.array([[1, 0], [4, -np.inf]])
# Value iteration needs billions of steps for this.
ENDLESS = {"P": [[0, 1], [1, 0]], "R": [1, 0], "gamma": 1 - 1e-9, "algorithm": "value_iteration"}


@pytest.fixture(autouse=True)
def no_shared_server(monkeypatch):
    monkeypatch.delenv("MDPD_URL", raising=False)
    monkeypatch.delenv("MDPD_TOKEN", raising=False)


@pytest.fixture
def serve(tmp_path):
    """Starts servers on loopback, and returns each one's URL."""
    with contextlib.ExitStack() as stack:

        def start(*flags, token=""):
            command = [os.environ["MDPD_BINARY"], "serve", "--listen", "0", *flags]
            log = tmp_path / f"{time.monotonic_ns()}.log"
            given = {"MDPD_TOKEN": token, "MDPD_DATA_DIR": str(log.with_suffix(""))}
            with log.open("w") as file:
                process = subprocess.Popen(command, env=os.environ | given, stderr=file)
            stack.enter_context(process)
            stack.callback(process.kill)
            wait_for(lambda: "listening on" in log.read_text())
            return json.loads(log.read_text().splitlines()[-1])["message"].split()[-1]

        yield start


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def metric(client: mdpd.Client, name):
    lines = client._request("GET", "/metrics").body.tobytes().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))
