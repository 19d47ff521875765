"""Random programs of several loosely coupled parts, as real factored models are."""

import random

# Each has a state x, perhaps an action a, and a reward term. `load` and `day` are shared.
PARTS = [
    (
        "state {x} in 0..{n}",
        "action {a} in 0..1",
        "{x}_now = 0 if {a} else {x}\n{x}_hit ~ bernoulli({p})\n{x}' = min({x}_now + {x}_hit, {n})",
        "-{c} * {a} - 3 * ({x}_now == {n})",
    ),
    (
        "state {x} in 0..{n}",
        "action {a} in 0..min(1, {n} - {x})",
        "{x}_asked ~ binomial(2, {p})\n{x}' = max({x} + {a} - {x}_asked, 0)",
        "{c} * min({x} + {a}, {x}_asked) - {a} - 0.1 * {x}'",
    ),
    (
        "state {x} in linspace(0, 1, {n} + 1)",
        'action {a} in ["wait", "mend"]',
        '{x}_now = 1 if {a} == "mend" else {x}\n'
        "{x}' ~ between(0.8 * {x}_now, linspace(0, 1, {n} + 1))",
        'sqrt({x}_now) - 0.3 * {c} * ({a} == "mend")',
    ),
    ("state {x} in 0..{n}", "", "{x}' = ({x} + 1) % ({n} + 1)", "{c} * ({x} == 0)"),
    (
        "state {x} in -1..{n} - 1",
        "",
        "{x}_up ~ bernoulli({p})\n{x}' = clip({x} + 2 * {x}_up - 1, -1, {n} - 1)",
        "0.1 * {x} * {x}_up",
    ),
    ("state {x} in 0..{n}", "", "{x}' = {other}", "0.01 * {x}"),
    ("state {x} in 0..{n}", "", "", "0"),
]


def random_system(seed):
    """The text, and whether episodes end whatever the policy."""
    rng = random.Random(seed)
    count, top = rng.choice([(2, 5), (3, 4), (4, 3), (4, 11), (5, 6), (6, 4), (7, 3)])
    kinds = [rng.choice(PARTS[:3]), *rng.choices(PARTS, k=count - 1)]
    for i in range(3, count):  # so that the flat model stays small
        kinds[i] = rng.choice(PARTS[3:]) if top**count > 1000 else kinds[i]
    rng.shuffle(kinds)
    whole = [f"x{i}" for i, kind in enumerate(kinds) if kind[0] == "state {x} in 0..{n}"]
    chosen = [f"a{i}" for i, kind in enumerate(kinds) if " in 0.." in kind[1]]
    load = " + ".join(whole) or "0"
    parts = []
    for i, kind in enumerate(kinds):
        chance = rng.choice(
            [f"{rng.uniform(0.1, 0.9):.2f}"] * 4 + [f"0.2 + 0.5 * ({load} > {top})"]
        )
        words = {"x": f"x{i}", "a": f"a{i}", "n": top, "c": rng.randint(1, 4), "p": chance}
        parts.append([line.format(**words, other=rng.choice(whole or ["0"])) for line in kind])
    states, actions, steps, terms = map(list, zip(*parts, strict=True))
    if rng.random() < 0.2:
        states.append(f"terminal {load} == {top + 1} worth 7")
    if chosen and rng.random() < 0.4:
        actions.append(f"require {' + '.join(chosen)} <= 1")
    if chosen and rng.random() < 0.5:
        terms.append(f"-2 * any([{', '.join(chosen)}])")
    if rng.random() < 0.4:
        terms.append(f"-0.2 * max({load} - {top}, 0)")
    if rng.random() < 0.2:
        steps.append("luck ~ poisson(0.5)")
        terms.append(f"min(luck, {load})")
    ends = rng.random() < 0.3
    if ends:
        steps.append(f"over ~ bernoulli(0.1 if {load} > 1 else 0.02)\ndone = over")
    start = ", ".join(f"x{i} = 0" for i in range(count))
    if rng.random() < 0.2:
        states.append("option only_reachable = true")
    amount = rng.choice(["reward = ({})", "cost = -({})"]).format(" + ".join(terms))
    measures = [f"measure load = {load}", f"measure first = {terms[0]}"]
    return "\n".join([*states, f"start {start}", *actions, *steps, amount, *measures]), ends
