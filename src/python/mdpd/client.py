"""The calls: operations, stored models and jobs."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import numpy as np

from . import body, models, progress
from .answer import Answer
from .errors import Error, Refusal, Unproven, Unreachable
from .local import PrivateServer
from .transport import Reply, Transport

NPZ = "Accept: application/x-npz\r\n"
POLL_SECONDS = 0.25  # the longest between two looks at a job


class Client:
    """Calls the server at `url`, or else at MDPD_URL, or else a private one that it starts.

    A 503 is tried again as `Retry-After` says, for up to `patience` seconds of waiting.
    `progress` says whether long calls draw a bar; by default they do in a terminal or a notebook.

    Every operation takes a model, or the request's keys as keywords, or both. With `check=False` it
    returns an unproven answer, or a batch with failed scenarios, where it would raise.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 60,
        progress: bool | None = None,
    ) -> None:
        self._url, self._token, self._patience = url, token, patience
        self.progress = progress
        self._transport: Transport | None = None
        self._server: PrivateServer | None = None
        self._release: Callable[[], object] = tuple
        self._starting = threading.Lock()

    def solve(self, model: Any = None, **keys: Any) -> Answer:
        """The optimal values and policy."""
        return self.call("solve", model, **keys)

    def evaluate(self, model: Any = None, **keys: Any) -> Answer:
        """What a given `policy` earns, and its regret."""
        return self.call("evaluate", model, **keys)

    def simulate(self, model: Any = None, **keys: Any) -> Answer:
        """The spread of the return over `episodes`."""
        return self.call("simulate", model, **keys)

    def sweep(self, model: Any = None, **keys: Any) -> Answer:
        """An answer for each of `gammas`, and where the policy switches between them."""
        return self.call("sweep", model, **keys)

    def batch(self, model: Any = None, **keys: Any) -> Answer:
        """An answer for each of `scenarios`, which override the request's keys."""
        return self.call("batch", model, **keys)

    def frontier(self, model: Any = None, **keys: Any) -> Answer:
        """The best trade-offs between measures."""
        return self.call("frontier", model, **keys)

    def validate(self, model: Any = None, **keys: Any) -> Answer:
        """The model's size and labels, without solving it."""
        return self.call("validate", model, **keys)

    def call(self, operation: str, model: Any = None, /, check: bool = True, **keys: Any) -> Answer:
        """Any operation, by its name."""
        query, content = body.encode(*models.describe(model, keys))
        path = f"/{quote(operation)}{query}"
        if not self._draws_progress():
            answer = Answer(self._request("POST", path, NPZ, content).body)
        else:
            answer = Answer(self._watched(path, content).body)
        return _checked(answer) if check else answer

    def _watched(self, path: str, content: body.Body) -> Reply:
        """While it waits, it asks on another connection how far the request has come."""
        bar, name = progress.Bar(), os.urandom(12).hex()

        def draw() -> None:
            # A balancer may pass the question to another replica, or the answer may be on its way.
            with contextlib.suppress(Error):
                bar.draw(self._json("GET", f"/progress/{name}"))

        try:
            return self._request("POST", path, f"{NPZ}X-Request-Id: {name}\r\n", content, draw)
        finally:
            bar.erase()

    def store(self, model: Any = None, **keys: Any) -> Model:
        """Uploads a model once, for many calls. Options that come with it are their defaults."""
        query, content = body.encode(*models.describe(model, keys))
        return Model(self, self._json("POST", f"/models{query}", "", content)["id"])

    def submit(self, model: Any = None, **keys: Any) -> Job:
        """Queues a job: a solve, or the `operation` that is named, or with `scenarios` a batch."""
        query, content = body.encode(*models.describe(model, keys))
        once = f"Idempotency-Key: {os.urandom(16).hex()}\r\n"
        return Job(self, self._json("POST", f"/jobs{query}", once, content)["id"])

    def close(self) -> None:
        """Closes the connections, and stops a private server. A further call starts afresh."""
        self._release()
        self._transport = self._server = None

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process, it calls the same server."""
        self._connect()
        url = self._server.url if self._server else self._url
        return Client, (url, self._token), {"_patience": self._patience, "progress": self.progress}

    def _draws_progress(self) -> bool:
        return progress.is_watched() if self.progress is None else self.progress

    def _connect(self) -> Transport:
        with self._starting:
            if not self._transport:
                url = self._url or os.environ.get("MDPD_URL")
                server = None if url else PrivateServer()
                token = None if server else self._token or os.environ.get("MDPD_TOKEN")
                self._transport = Transport(
                    server.url if server else url or "", token, self._patience
                )
                self._server = server
                self._release = weakref.finalize(self, _release, self._transport, server)
            return self._transport

    def _request(
        self,
        method: str,
        path: str,
        headers: str = "",
        content: body.Body | None = None,
        waiting: Callable[[], None] | None = None,
    ) -> Reply:
        transport = self._transport or self._connect()
        try:
            reply = transport.request(method, path, headers, content, waiting)
        except Unreachable:
            if self._server and self._server.has_ended():
                self.close()
            raise
        if reply.status >= 300:
            raise Refusal(_problem(reply))
        return reply

    def _json(self, method: str, path: str, headers: str = "", content: Any = None) -> Any:
        return json.loads(self._request(method, path, headers, content).body.tobytes())


def _release(transport: Transport, server: PrivateServer | None) -> None:
    transport.close()
    if server:
        server.stop()


def _problem(reply: Reply) -> dict[str, Any]:
    if not reply.headers.get(b"content-type", b"").startswith(b"application/problem+json"):
        text = " ".join(reply.body[:300].tobytes().decode(errors="replace").split())
        return {"status": reply.status, "detail": f"the reply was HTTP {reply.status}: {text}"}
    problem: dict[str, Any] = json.loads(reply.body.tobytes())
    # These parts are the client's own doing, and mean nothing to the caller.
    for part in body.OPTIONS_PART, "text", "transitions":
        problem["detail"] = problem["detail"].removeprefix(f'in "{part}": ')
    return problem


def _checked(answer: Answer) -> Answer:
    if "n_failed" in answer._starts and answer.n_failed:
        _raise_first_failure(answer)
    if "status" not in answer._starts or answer.status == "optimal" or answer.get("stop_requested"):
        return answer
    # A tolerance of 0 asks to go on until rounding stops progress.
    runs = answer.get("results", answer)
    is_exhausted = (runs.status == "precision_limit") & (runs.get("tolerance") == 0)
    if answer.status == "precision_limit" and np.all(is_exhausted | (runs.status == "optimal")):
        return answer
    raise Unproven(answer)


def _raise_first_failure(batch: Answer) -> None:
    for number in np.flatnonzero(batch.results.detail != ""):
        result = batch.results[number]
        status = int(result.status)
        if status == 503 and batch.get("stop_requested"):
            continue  # it was not begun within the caller's own time limit
        problem = {"status": status, "detail": f"scenario {number}: {result.detail}"}
        problem["pointer"] = result.get("pointer")
        problem |= {key: int(result[key]) for key in ("line", "column") if result.get(key, 0) > 0}
        raise Refusal(problem, batch)


class Model:
    """A model that a server keeps. As a context manager, it is deleted at the end."""

    def __init__(self, client: Client, id: str) -> None:
        self.client, self.id = client, id
        self._path = f"/models/{quote(id, safe='')}"

    def solve(self, **keys: Any) -> Answer:
        return self.client.solve(self, **keys)

    def evaluate(self, **keys: Any) -> Answer:
        return self.client.evaluate(self, **keys)

    def simulate(self, **keys: Any) -> Answer:
        return self.client.simulate(self, **keys)

    def sweep(self, **keys: Any) -> Answer:
        return self.client.sweep(self, **keys)

    def batch(self, **keys: Any) -> Answer:
        return self.client.batch(self, **keys)

    def frontier(self, **keys: Any) -> Answer:
        return self.client.frontier(self, **keys)

    def validate(self, **keys: Any) -> Answer:
        return self.client.validate(self, **keys)

    def submit(self, **keys: Any) -> Job:
        return self.client.submit(self, **keys)

    def info(self) -> dict[str, Any]:
        """Its size and labels."""
        return dict(self.client._json("GET", self._path))

    def delete(self) -> None:
        self.client._request("DELETE", self._path)

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.delete()
        except Refusal as refusal:
            if refusal.status != 404:
                raise

    def __repr__(self) -> str:
        return f"<mdpd.Model {self.id}>"


class Job:
    """A request that a server runs in the background, and whose answer it keeps."""

    def __init__(self, client: Client, id: str) -> None:
        self.client, self.id = client, id
        self._path = f"/jobs/{quote(id, safe='')}"

    def info(self) -> dict[str, Any]:
        """Its `state`, `progress` and so on, as they are now."""
        return dict(self.client._json("GET", self._path))

    def result(self, at: Any = None, check: bool = True) -> Answer:
        """Waits for the answer. Ctrl-C cancels the job, which keeps its best answer so far."""
        bar, began = progress.Bar(), time.monotonic()
        try:
            while (now := self.info())["state"] in ("queued", "running"):
                waited = time.monotonic() - began
                if waited > POLL_SECONDS and self.client._draws_progress():
                    bar.draw(now["progress"])
                time.sleep(min(0.001 + waited / 10, POLL_SECONDS))
        except KeyboardInterrupt:
            self.cancel()
            raise
        finally:
            bar.erase()
        at = [at] if isinstance(at, str) else at
        query = "" if at is None else f"?at={quote(body.to_json(at))}"
        answer = Answer(self.client._request("GET", f"{self._path}/result{query}", NPZ).body)
        return _checked(answer) if check else answer

    def cancel(self) -> None:
        self.client._request("POST", f"{self._path}/cancel")

    def delete(self) -> None:
        self.client._request("DELETE", self._path)

    def __repr__(self) -> str:
        return f"<mdpd.Job {self.id}>"
