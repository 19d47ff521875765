"""A client for mdpd, which solves Markov decision processes and proves its answers.

    answer = mdpd.solve(model, gamma=0.95)
    answer.values, answer.policy, answer.to_frame()

These functions call the server at MDPD_URL or, without that, a private one that they start.
`Client(url, token)` calls any other.
"""

from .answer import Answer
from .client import Client, Job, Model
from .errors import Error, Refusal, Unproven, Unreachable

__version__ = "0.2.0"

_client = Client()
solve = _client.solve
evaluate = _client.evaluate
simulate = _client.simulate
sweep = _client.sweep
batch = _client.batch
frontier = _client.frontier
validate = _client.validate
store = _client.store
submit = _client.submit

__all__ = [
    "Answer",
    "Client",
    "Error",
    "Job",
    "Model",
    "Refusal",
    "Unproven",
    "Unreachable",
    "batch",
    "evaluate",
    "frontier",
    "simulate",
    "solve",
    "store",
    "submit",
    "sweep",
    "validate",
]
