from __future__ import annotations

from collections.abc import Iterator

import pytest
from harness import Server, serve


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    with serve() as running:
        yield running
