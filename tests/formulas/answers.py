"""Holds the server's answer for a program against the interpreter's model of it."""

import json
from itertools import product
from statistics import fmean

from interpreter import Model, Program, is_same


def post(server, path, text, **members):
    return server.send("POST", path, json.dumps({"formulas": text, **members}).encode())


def interpret(text, parameters):
    program = Program(text, parameters)
    return Model(program, program.options["horizon"] if "stage" in text else 1)


def as_tuple(label):
    return tuple(label) if isinstance(label, list) else (label,)


def labels(answer, kind):
    """The answer's states or actions, in order."""
    if f"{kind}s" in answer:
        return list(map(as_tuple, answer[f"{kind}s"]))
    every = list(product(*(variable["values"] for variable in answer.get(f"{kind}_variables", []))))
    if kind == "state" and len(every) != len(answer["values"]):
        return [(i,) for i in range(len(answer["values"]))]
    return every


def position(label, among):
    return next(i for i, other in enumerate(among) if all(map(is_same, label, other)))


def expect_close(found, truth, slack, what):
    assert found is not None and abs(found - truth) <= slack, f"{what} is {found}, not {truth}"


def check_variables(model, answer):
    program, states = model.program, labels(answer, "state")
    for kind, keys in (("state", program.state_domains), ("action", program.action_domains)):
        names = [variable["name"] for variable in answer.get(f"{kind}_variables", [])]
        assert names == [name + "".join(f"[{i}]" for i in index) for name, *index in keys], names
    assert len(states) == len(model.states) == len(answer["values"]), f"{states} for {model.states}"
    for found, truth in zip(states, model.states, strict=True):
        assert all(map(is_same, found, truth)), f"the state {found} stands for {truth}"


def check_choices(model, policy, stage, after, values, slack):
    for state, label in zip(model.states, policy, strict=True):
        q = model.q_values(state, stage, after)
        if not q:
            assert label is None, f"the terminal state {state} has an action"
        elif model.program.action_domains:
            chosen = list(q.values())[position(as_tuple(label), q)]
            expect_close(chosen, values[state], slack, f"the policy's Q-value in {state}")


def check_q_values(model, answer, after, slack):
    actions = labels(answer, "action")
    for state, row in zip(model.states, answer["q_values"], strict=True):
        q = model.q_values(state, 0, after)
        assert len(q) == len(row) - row.count(None), f"{state} has {row} for the actions {list(q)}"
        for action, truth in q.items():
            expect_close(row[position(action, actions)], truth, slack, f"Q{state, action}")


def check_answer(model, answer):
    """Without a horizon, values that the interpreter's backup leaves in place are the optimal ones.

    Its Q-values are checked too, if it has them.
    """
    assert answer["status"] == "optimal", answer["status"]
    check_variables(model, answer)
    found = dict(zip(model.states, answer["values"], strict=True))
    slack = 4 * answer["error_bound"] + 1e-9 * max(1, *map(abs, found.values()))
    values = model.final or found
    for stage, policy in reversed(
        list(enumerate(answer.get("policy_by_stage", [answer["policy"]])))
    ):
        after, values = values, model.backup(values, stage)
        if stage == 0 and "q_values" in answer:
            check_q_values(model, answer, after, slack)
        check_choices(model, policy, stage, after, values, slack)
    for state in model.states:
        expect_close(found[state], values[state], slack, f"V{state}")
    if model.program.start:
        start = tuple(model.program.start[key] for key in model.program.state_domains)
        expect_close(answer["start_value"], values[start], slack, "start_value")


def check_uniform_policy(model, answer):
    """The answer of /evaluate for the policy that takes every available action alike."""
    found = dict(zip(model.states, answer["values"], strict=True))
    slack = 4 * answer["error_bound"] + 1e-9 * max(1, *map(abs, found.values()))
    values = model.final or found
    for stage in reversed(range(answer.get("horizon", 1))):
        values = model.backup(values, stage, choose=fmean)
    for state in model.states:
        expect_close(found[state], values[state], slack, f"the uniform policy's V{state}")


def check_trajectory(model, trajectory):
    """Each move must be one outcome of the step, with its own reward."""
    states = [model.states[position(as_tuple(s), model.states)] for s in trajectory["states"]]
    for stage, reward in enumerate(trajectory["rewards"]):
        steps = model.steps[states[stage], stage % model.stages]
        outcomes = list(steps.values())[position(as_tuple(trajectory["actions"][stage]), steps)]
        may_end = stage + 1 == len(trajectory["rewards"])
        assert any(
            abs(paid - reward) <= 1e-9 * max(1, abs(paid))
            and (to == states[stage + 1] or (to is None and may_end))
            for _, paid, to in outcomes
        ), f"move {stage} of {trajectory} is none of {outcomes}"
