"""HTTP/1.1 over kept connections.

http.client takes longer to write a request and parse its reply's headers than the server takes to
solve a small model, and it cannot read a body into a buffer that NumPy may write to.
"""

from __future__ import annotations

import os
import selectors
import socket
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from .body import Body
from .errors import Unreachable
from .npz import Bytes

CONNECT_SECONDS = 30
WAKE_SECONDS = 0.25  # between calls of `waiting`
LONGEST_LINE = 1 << 16
JOINED_BYTES = 1 << 16  # smaller pieces are sent together, since each send wakes the server

# The default one would make a kernel object for each call.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Reply(NamedTuple):
    status: int
    headers: dict[bytes, bytes]  # by lower-case name
    body: Bytes


class _NoReply(ConnectionError):
    """The connection ended before the reply began, as when the server had closed it for idling."""


def _is_lost_link(error: BaseException) -> bool:
    """TLS and a silent network have errors of their own, unlike those of a file that is sent."""
    if isinstance(error, ConnectionError):
        return True
    return isinstance(error, OSError) and error.errno is not None and error.filename is None


class Transport:
    """Threads may share one: each call has a connection to itself."""

    def __init__(self, url: str, token: str | None, patience: float) -> None:
        self._url = parts = urlsplit(url)
        is_unix = parts.scheme == "unix"
        if not (is_unix or (parts.scheme in ("http", "https") and parts.hostname)):
            raise ValueError(f"the URL must start with http://, https:// or unix:, not {url!r}")
        self._socket_path = url.removeprefix("unix:") if is_unix else None
        self._prefix = "" if is_unix else parts.path.rstrip("/")
        self._host = "localhost" if is_unix else parts.netloc.rpartition("@")[2]
        self._headers = f"Host: {self._host}\r\n"
        if token:
            if len(token.split()) != 1:
                raise ValueError("the token must be one word")
            self._headers += f"Authorization: Bearer {token.strip()}\r\n"
        self._patience = patience
        self._idle: list[_Connection] = []
        self._owner = os.getpid()

    def request(
        self,
        method: str,
        path: str,
        headers: str = "",
        body: Body | None = None,
        waiting: Callable[[], None] | None = None,
    ) -> Reply:
        """The reply, whatever its status. `waiting` is called now and then until it begins."""
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}{headers}"
        if body:
            head += f"Content-Type: {body.content_type}\r\nContent-Length: {body.length}\r\n"
        patience = self._patience
        while True:
            reply = self._exchange(f"{head}\r\n".encode(), body, waiting)
            delay = reply.headers.get(b"retry-after") if reply.status == 503 else None
            if delay is None:
                return reply
            seconds = max(int(delay), 0.1) if delay.isdigit() else 1
            if seconds > patience:
                return reply
            patience -= seconds
            time.sleep(seconds)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _exchange(
        self, head: bytes, body: Body | None, waiting: Callable[[], None] | None
    ) -> Reply:
        if self._owner != os.getpid():  # after a fork, these are the parent's
            self._owner = os.getpid()
            self.close()
        try:
            connection, is_new = self._idle.pop(), False
        except IndexError:
            connection, is_new = self._connect(), True
        try:
            connection.send(head, body)
            reply = connection.receive(waiting)
        except BaseException as error:
            connection.close()  # which also stops the solve, after Ctrl-C
            if isinstance(error, _NoReply) and not is_new:
                self.close()
                return self._exchange(head, body, waiting)
            if _is_lost_link(error):
                raise Unreachable(f"{self._name()} went away: {error}") from None
            raise
        if connection.is_reusable:
            self._idle.append(connection)
        else:
            connection.close()
        return reply

    def _name(self) -> str:
        return f"the server at {self._socket_path or self._host}"

    def _connect(self) -> _Connection:
        link = None
        try:
            if self._socket_path:
                link = socket.socket(socket.AF_UNIX)
                link.connect(self._socket_path)
                return _Connection(link)
            is_secure = self._url.scheme == "https"
            address = self._url.hostname, self._url.port or (443 if is_secure else 80)
            link = socket.create_connection(address, CONNECT_SECONDS)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if is_secure:
                import ssl

                link = ssl.create_default_context().wrap_socket(link, server_hostname=address[0])
            return _Connection(link)
        except OSError as error:
            if link:
                link.close()
            raise Unreachable(f"cannot reach {self._name()}: {error}") from None


class _Connection:
    def __init__(self, link: socket.socket) -> None:
        link.settimeout(None)
        self._link = link
        self._input = link.makefile("rb")
        self.is_reusable = False

    def close(self) -> None:
        self._input.close()
        self._link.close()

    def send(self, head: bytes, body: Body | None) -> None:
        joined = bytearray(head)
        try:
            for piece in body.pieces() if body else ():
                is_large = len(piece) >= JOINED_BYTES
                if not is_large:
                    joined += piece
                if is_large or len(joined) >= JOINED_BYTES:
                    self._link.sendall(joined)
                    joined.clear()
                if is_large:
                    self._link.sendall(piece)
            self._link.sendall(joined)
        except OSError as error:
            # A refusal may have come first, and is still there to read.
            if not _is_lost_link(error):
                raise

    def receive(self, waiting: Callable[[], None] | None) -> Reply:
        if waiting:
            self._wait(waiting)
        try:
            line = self._input.readline(LONGEST_LINE)
        except OSError as error:
            if not _is_lost_link(error):
                raise
            line = b""
        if not line:
            raise _NoReply("it closed the connection without a reply")
        if not (line.startswith(b"HTTP/1.") and line[9:12].isdigit()):
            raise ConnectionError(f"its reply is not HTTP: {line[:40]!r}")
        status, headers = int(line[9:12]), dict(self._read_headers())
        if status < 200:
            return self.receive(None)
        self.is_reusable = line[7:8] == b"1" and headers.get(b"connection", b"").lower() != b"close"
        return Reply(status, headers, self._read(0) if status == 204 else self._read_body(headers))

    def _wait(self, waiting: Callable[[], None]) -> None:
        with _Selector() as selector:
            selector.register(self._link, selectors.EVENT_READ)
            while not selector.select(WAKE_SECONDS):
                waiting()

    def _read_headers(self) -> Iterator[tuple[bytes, bytes]]:
        while line := self._input.readline(LONGEST_LINE).strip():
            name, _, value = line.partition(b":")
            yield name.lower(), value.lstrip()

    def _read_body(self, headers: dict[bytes, bytes]) -> Bytes:
        if b"transfer-encoding" in headers:  # a proxy may send chunks
            body = bytearray()
            while line := self._input.readline(LONGEST_LINE):
                if not (size := int(line.partition(b";")[0], 16)):
                    dict(self._read_headers())
                    return np.frombuffer(body, np.uint8)
                body += self._read(size + len("\r\n")).data[:size]
            raise ConnectionError("its reply was cut off")
        if b"content-length" in headers:
            return self._read(int(headers[b"content-length"]))
        self.is_reusable = False
        return np.frombuffer(bytearray(self._input.read()), np.uint8)

    def _read(self, size: int) -> Bytes:
        """Unlike a bytearray, an array is not zeroed first, and a large one gets huge pages."""
        data = np.empty(size, np.uint8)
        if self._input.readinto(data.data) != size:
            raise ConnectionError("its reply was cut off")
        return data
