"""What a call can raise. Each takes its arguments back from a pickle, as a process pool needs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .answer import Answer


class Error(Exception):
    """Any failure of a call to mdpd."""


class Unreachable(Error, ConnectionError):
    """The server could not be started or reached, or went away before it had answered."""


class Refusal(Error):
    """The server refused the request, or a scenario of it. `problem` is its RFC 9457 document."""

    def __init__(self, problem: dict[str, Any], answer: Answer | None = None) -> None:
        super().__init__(problem, answer)
        self.problem = problem
        self.answer = answer  # of a batch, whose other scenarios may have been solved
        self.status: int = problem["status"]
        self.detail: str = problem["detail"]
        self.pointer: str | None = problem.get("pointer") or None
        self.line: int | None = problem.get("line")
        self.column: int | None = problem.get("column")

    def __str__(self) -> str:
        place = {"at": self.pointer, "line": self.line, "column": self.column}
        parts = (f"{word} {value}" for word, value in place.items() if value)
        where = ", ".join(part for part in parts if part not in self.detail)
        return f"{self.detail} ({where})" if where else self.detail


class Unproven(Error):
    """The run stopped short of its tolerance, unasked. `answer` is the best that it had."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self.answer = answer

    def __str__(self) -> str:
        bound = self.answer.get("error_bound")
        reached = "" if bound is None else f", with an error bound of {bound:.3g}"
        return (
            f"the run stopped at its {self.answer.status}{reached}; raise the tolerance, "
            "or give check=False to take the answer as it is"
        )
