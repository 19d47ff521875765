"""The private server: `mdpd serve --private`, which ends when our end of its input closes."""

from __future__ import annotations

import os
import shutil
import subprocess
import weakref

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
        _servers.add(self)
        assert self._process.stdout
        with self._process.stdout as output:
            self.url = output.readline().strip()
            if not self.url.startswith("unix:"):
                self._process.communicate()
                raise Unreachable(f"{program} did not start: {self.url}")

    def has_ended(self) -> bool:
        """A forked process shares the server, but cannot wait for it."""
        is_dead = self._owner == os.getpid() and self._process.poll() is not None
        return is_dead or not os.path.exists(self._socket_path())

    def close_input(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def stop(self) -> None:
        self.close_input()
        if self._owner == os.getpid():
            # A fork made in C may hold its input open, and a killed server leaves its folder.
            self._process.kill()
            self._process.wait()
            shutil.rmtree(os.path.dirname(self._socket_path()), ignore_errors=True)

    def _socket_path(self) -> str:
        return self.url.removeprefix("unix:")


_servers: weakref.WeakSet[PrivateServer] = weakref.WeakSet()


def _close_inputs() -> None:
    """Else the workers of a pool, which outlive a parent that is killed, would keep its server."""
    for server in _servers:
        server.close_input()


if hasattr(os, "register_at_fork"):  # Windows can still call a server elsewhere
    os.register_at_fork(after_in_child=_close_inputs)
