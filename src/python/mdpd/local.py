"""The private server: `mdpd serve --private`, which ends when our end of its input closes."""

from __future__ import annotations

import os
import shutil
import subprocess

from .errors import Unreachable


class PrivateServer:
    def __init__(self) -> None:
        program = os.environ.get("MDPD_BINARY") or shutil.which("mdpd")
        if not program:
            raise Unreachable(
                "there is no mdpd on the PATH: install it, set MDPD_BINARY to the program, "
                "or set MDPD_URL to a server"
            )
        try:
            # In a session of its own, so that Ctrl-C stops a solve and not the server.
            self._process = subprocess.Popen(
                [program, "serve", "--private", "--log-level", "error", "--log-format", "text"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                text=True,
            )
        except OSError as error:
            raise Unreachable(f"cannot run {program}: {error.strerror}") from None
        self._owner = os.getpid()
        assert self._process.stdout
        with self._process.stdout as output:
            self.url = output.readline().strip()
            if not self.url.startswith("unix:"):
                self._process.communicate()
                raise Unreachable(f"{program} did not start: {self.url}")

    def has_ended(self) -> bool:
        """A forked process shares the server, but cannot wait for it."""
        return self._owner == os.getpid() and self._process.poll() is not None

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        if self._owner == os.getpid():
            # Forked processes may still hold its input open, and a killed one leaves its folder.
            self._process.kill()
            self._process.wait()
            shutil.rmtree(os.path.dirname(self.url.removeprefix("unix:")), ignore_errors=True)
