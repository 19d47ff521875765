"""Runs the code in the manual as it is printed, and checks it against each library's own answer."""

from __future__ import annotations

import json
import re
import subprocess
from typing import Any

import gymnasium
import mdpd
import mdptoolbox.mdp
import numpy as np
import pytest
from harness import ROOT, Server


def code_blocks(page: str) -> dict[str, str]:
    """The first block under each heading that has one."""
    sections = re.split(r"^#+ (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.M)
    blocks = (re.search(r"```\w+\n(.*?)```", text, re.S) for text in sections[2::2])
    return {title: block[1] for title, block in zip(sections[1::2], blocks, strict=True) if block}


RECIPES = code_blocks("recipes.md")


def recipe(title: str, server: Server) -> str:
    return RECIPES[title].replace("http://localhost:8080", server.url)


def run(code: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(code, names)
    return names


def assert_solves(answer: Any, values: Any, policy: Any) -> None:
    assert answer["status"] == "optimal"
    np.testing.assert_allclose(answer["values"], values, rtol=1e-11, atol=answer["error_bound"])
    assert list(answer["policy"]) == list(policy)


def test_no_recipe_is_left_out() -> None:
    with open(__file__) as tests:
        source = tests.read()
    assert [title for title in RECIPES if f'"{title}"' not in source] == []


@pytest.mark.parametrize("name", ["FrozenLake", "Taxi", "CliffWalking"])
def test_gymnasium(server: Server, name: str) -> None:
    newest = max(key for key in gymnasium.registry if key.startswith(f"{name}-v"))
    made = run(recipe("Gymnasium", server).replace("FrozenLake-v1", newest))
    values, policy = made["answer"]["values"], made["answer"]["policy"]
    for state, actions in made["env"].unwrapped.P.items():
        worth = {
            action: sum(p * (r + 0.99 * values[to] * (not done)) for p, to, r, done in outcomes)
            for action, outcomes in actions.items()
        }
        # A Bellman residual of 1e-8 puts the values within 1e-6 of the optimum.
        assert [max(worth.values()), worth[policy[state]]] == pytest.approx(
            [values[state]] * 2, rel=0, abs=1e-8 + 2 * made["answer"]["error_bound"]
        )


def test_gymnasium_keeps_numpy_fractions() -> None:
    half, reward = np.float32(0.5), np.float32(0.75)
    table = {0: {0: [(half, np.int64(0), reward, np.False_), (half, np.int8(0), reward, np.True_)]}}
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.P, env.unwrapped.initial_state_distrib = table, np.ones(1)
    assert mdpd.solve(env, gamma=0.99).values == pytest.approx([0.75 / (1 - 0.99 / 2)])


@pytest.mark.parametrize("title", ["pymdptoolbox", "pymdptoolbox, sparse"])
def test_pymdptoolbox(server: Server, title: str) -> None:
    made = run(recipe(title, server))
    # Its own sparse solver does not run on current SciPy.
    dense = np.array([part.toarray() if "sparse" in title else part for part in made["P"]])
    theirs = mdptoolbox.mdp.PolicyIteration(dense, made["R"], 0.96)
    theirs.run()
    assert_solves(made["answer"], theirs.V, theirs.policy)


@pytest.mark.parametrize("title", ["QuantEcon, product form", "QuantEcon, state-action pairs"])
def test_quantecon(server: Server, title: str) -> None:
    made = run(recipe(title, server))
    theirs = made["ddp"].solve("policy_iteration")
    assert_solves(made["answer"], theirs.v, theirs.sigma)


def test_pandas(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    table = run(recipe("pandas", server))["table"]
    high = 5 / (1 - 0.9 * (0.8 + 0.2 * 0.9))
    assert table["action"].to_dict() == {"high": "search", "low": "recharge"}
    assert table["value"].tolist() == pytest.approx([high, 0.9 * high])


def test_numpy(server: Server) -> None:
    made = run(recipe("NumPy", server))
    answer, states = made["answer"], np.arange(50)
    chosen = states, answer["policy"]
    values = np.linalg.solve(np.eye(50) - 0.9 * made["Q"][chosen], made["R"][chosen])
    np.testing.assert_allclose(answer["q_values"], made["R"] + 0.9 * made["Q"] @ values, atol=1e-7)
    np.testing.assert_allclose(answer["q_values"].max(axis=1), values, atol=1e-7)
    assert answer["start_value"] == pytest.approx(values.mean())


def test_plain_http(server: Server) -> None:
    assert_solves(run(recipe("Plain HTTP", server))["answer"], [4, 8], [1, 0])


PAGES = [page for page in ROOT.glob("docs/*.md") if "```python" in page.read_text()]


@pytest.mark.parametrize("page", sorted({page.name for page in PAGES} - {"recipes.md"}))
def test_the_python_of_each_page(page: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """A page's blocks are one script, which asserts what the page claims."""
    monkeypatch.chdir(ROOT)
    run("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)))


def test_the_example_of_a_table(server: Server) -> None:
    body = (ROOT / "docs/examples/robot.csv").read_bytes()
    reply = server.request("POST", "/solve?horizon=2", body, {"Accept": "text/csv"})
    assert reply.body.decode().split() == code_blocks("requests.md")["CSV"].split()


def test_javascript(server: Server) -> None:
    command = ["node", "--input-type=module", "--eval", recipe("JavaScript", server)]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    working = (10 - 0.09 * 20) / (1 - 0.81 - 0.09 * 0.9)
    assert [line[:2] for line in lines] == [["working", "run"], ["broken", "repair"]]
    assert [float(line[2]) for line in lines] == pytest.approx([working, 0.9 * working - 20])


def test_the_example_of_each_form(server: Server) -> None:
    examples = code_blocks("models.md")
    assert server.post("/solve", examples.pop("Grid").encode()).json()["policy"][4] is None
    assert len(examples) == 5
    for example in examples.values():
        assert server.post("/solve", example.encode()).json()["values"] == pytest.approx([4, 8])


def test_the_example_of_an_error(server: Server) -> None:
    rows = [["high", action, "low", 1] for action in "abc"] + [["low", "search", "low", 0.9]]
    reply = server.request("POST", "/validate", json.dumps({"transitions": rows}).encode())
    assert reply.json() == json.loads(code_blocks("requests.md")["Errors"])
