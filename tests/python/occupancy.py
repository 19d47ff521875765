"""Random models with measures, and the linear program over their occupancies (Puterman, 6.9, 9.3).

Nothing here shares a step with mdpd: HiGHS solves the program, and NumPy evaluates a policy."""

import numpy as np
from scipy.optimize import linprog

CRITERIA = {
    "discounted": {"gamma": 0.9},
    "total": {"gamma": 1},
    "finite_horizon": {"horizon": 4, "gamma": 0.95},
    "average": {"criterion": "average"},
}
EXACT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class Model:
    """`paid[k]` is measure k by state and action. A row's missing probability ends the episode.

    With `ties`, rows are short and amounts are small whole numbers. So there are equal policies,
    periodic chains, several recurrent classes and, under the total criterion, endless loops."""

    def __init__(self, seed, criterion, ties, n_measures):
        draw = self.draw = np.random.default_rng(seed)
        n, actions = draw.integers(2, 9), draw.integers(2, 4)
        self.criterion, self.options = criterion, CRITERIA[criterion]
        self.rows = draw.dirichlet(np.ones(n), (n, actions))
        self.paid = draw.normal(size=(n_measures, n, actions))
        if ties:
            self.rows = draw.multinomial(2, np.ones(n) / n, (n, actions)) / 2
            self.paid = draw.integers(3, size=self.paid.shape).astype(float)
        self.allowed = draw.random((n, actions)) < 0.85
        self.allowed[:, 0] = True
        if criterion == "total":
            ends = draw.random((n, actions)) < 0.5 if ties else self.allowed.copy()
            ends[:, 0] = True
            self.rows[ends] *= 0.75
            self.paid[0] -= 3 * ties  # so that no loop is free
        self.start = draw.dirichlet(np.ones(n)) if seed % 2 else np.eye(n)[0]
        self.names = [f"m{k}" for k in range(n_measures)]

    def columns(self, state, action):
        return dict(zip(self.names, self.paid[:, state, action], strict=True))

    def request(self):
        rows = []
        for state, action in np.argwhere(self.allowed):
            row = self.rows[state, action]
            common = {"state": state, "action": action, **self.columns(state, action)}
            rows += [common | {"next": i, "probability": row[i]} for i in np.flatnonzero(row)]
            if row.sum() < 0.9:
                rows.append(common | {"next": state, "probability": 0.25, "done": True})
        n, actions = self.allowed.shape
        labels = {"states": list(range(n)), "actions": list(range(actions))}
        return {"transitions": rows, "start": self.start, **labels, **self.options}

    def reachable(self):
        step = (self.rows * self.allowed[..., None]).sum(1) + np.eye(len(self.start))
        return self.start @ np.linalg.matrix_power(step, len(step)) > 0

    def program(self):
        """The equations on the occupancies, their right side, and each measure's row."""
        pairs = self.allowed & self.reachable()[:, None]
        leaves, enters = np.eye(len(pairs))[np.nonzero(pairs)[0]].T, self.rows[pairs].T
        paid, gamma = self.paid[:, pairs], self.options.get("gamma", 1)
        if self.criterion == "average":
            balance = np.block([[leaves - enters, 0 * leaves], [leaves, leaves - enters]])
            return balance, np.r_[0 * self.start, self.start], np.c_[paid, 0 * paid]
        if stages := self.options.get("horizon"):
            flow = np.kron(np.eye(stages), leaves) - gamma * np.kron(np.eye(stages, k=-1), enters)
            return flow, np.kron(np.eye(stages)[0], self.start), np.tile(paid, stages)
        return leaves - gamma * enters, self.start, paid

    def best(self, weights, limits=()):
        """The most of a weighted sum, where each of `limits` is (weights, the most of that sum)."""
        flow, start, paid = self.program()
        rows = [row @ paid for row, _ in limits] or None
        most = [level for _, level in limits] or None
        found = linprog(-weights @ paid, rows, most, flow, start, options=EXACT)
        assert found.status in (0, 2, 3), found.message
        return {2: -np.inf, 3: np.inf}.get(found.status) or -found.fun

    def earns(self, chances):
        """Each measure from the start, under probabilities by state and action, or by stage too."""
        chains, paid = np.einsum("...sa,sat->...st", chances, self.rows), self.paid
        gamma, n = self.options.get("gamma", 1), len(self.start)
        if self.criterion == "finite_horizon":
            here, total = self.start, 0
            for chain, rule in zip(chains, chances, strict=True):
                total, here = total + (paid * rule).sum(2) @ here, gamma * here @ chain
            return total
        is_average = self.criterion == "average"
        visits, power = self.start, (chains + np.eye(n)) / 2 if is_average else gamma * chains
        for _ in range(60):  # for 2^60 steps
            visits = visits @ power + (0 if is_average else visits)
            power = power @ power
            power /= power.sum(1, keepdims=True) if is_average else 1
        return (paid * chances).sum(2) @ visits

    def chances_of(self, policy):
        return np.eye(self.allowed.shape[1])[policy]


class Timed(Model):
    """The program's variables count steps under durations, and time under rates."""

    def __init__(self, seed, criterion, clock, n_measures):
        super().__init__(seed, criterion, False, n_measures)
        self.clock, self.pace = clock, self.draw.uniform(0.2, 3, self.allowed.shape)
        gamma, ones = self.options.get("gamma", 1), np.ones_like(self.pace)
        if clock == "rate":
            self.leaves, self.pays, self.lasts = self.pace - np.log(gamma), self.pace, ones
            self.enters = self.rows * self.pace[..., None]
        else:
            self.leaves, self.pays, self.lasts = ones, ones, self.pace
            self.enters = self.rows * gamma ** self.pace[..., None]

    def request(self):
        request = super().request()
        for row in request["transitions"]:
            row[self.clock] = self.pace[row["state"], row["action"]]
            if self.clock == "rate":
                row["rate"] *= row.pop("probability")
        return request

    def program_of(self, mixing):
        """Each variable is a mixture of pairs, by `mixing[variable][state][action]`."""
        leaves = np.einsum("vsa,sa->sv", mixing, self.leaves)
        flow, start = leaves - np.einsum("vsa,sat->tv", mixing, self.enters), self.start
        if self.criterion == "average":
            flow[0], start = np.einsum("vsa,sa->v", mixing, self.lasts), np.eye(len(start))[0]
        return flow, start, np.einsum("vsa,ksa->kv", mixing, self.paid * self.pays)

    def program(self):
        each = np.eye(self.allowed.size)[self.allowed.ravel()]
        return self.program_of(each.reshape(-1, *self.allowed.shape))

    def earns(self, chances):
        flow, start, paid = self.program_of(np.eye(len(chances))[..., None] * chances)
        return paid @ np.linalg.solve(flow, start)


class Reaching(Model):
    """An episode ends in one of two further states. Measure 0 is the chance of the first."""

    def __init__(self, seed, n_measures):
        super().__init__(seed, "total", False, n_measures)
        self.paid[0] = self.draw.uniform(0, 0.25, self.allowed.shape)

    def request(self):
        request, n = super().request(), len(self.start)
        rows = [row for row in request["transitions"] if "done" not in row]
        for row in request["transitions"]:
            if row.pop("done", False):
                rows.append(row | {"next": n, "probability": row["m0"]})
                rows.append(row | {"next": n + 1, "probability": 0.25 - row["m0"]})
        ends = {"states": list(range(n + 2)), "terminal": [n, n + 1], "goal": [n]}
        start = np.r_[self.start, 0, 0]
        return request | ends | {"transitions": rows, "start": start, "criterion": "reach"}


class Staged(Model):
    """Formulas whose chances, amounts and choices vary by stage."""

    def __init__(self, seed, n_measures):
        super().__init__(seed, "finite_horizon", False, n_measures)
        n, actions = self.allowed.shape
        self.rows = self.draw.dirichlet(np.ones(n), (4, n, actions))
        self.paid = self.draw.normal(size=(n_measures, 4, n, actions))
        self.open = self.allowed & (self.draw.random((4, n, actions)) < 0.8)
        self.open[..., 0] = True

    def request(self):
        n, actions = self.allowed.shape
        lines = [
            f"param rows = {self.rows.tolist()}",
            f"param paid = {self.paid.tolist()}",
            f"param open = {self.open.astype(int).tolist()}",
            f"state s in 0..{n - 1}",
            f"action a in 0..{actions - 1}",
            "require open[stage][s][a] == 1",
            "s' ~ categorical(rows[stage][s][a])",
            *(f"measure m{k} = paid[{k}][stage][s][a] + s' / 4" for k in range(len(self.names))),
        ]
        return {"formulas": "\n".join(lines), "start": self.start, **self.options}

    def expected(self):
        return self.paid + self.rows @ np.arange(len(self.start)) / 4

    def program(self):
        n, (stage, state, _) = len(self.start), np.nonzero(self.open)
        flow = np.zeros((5, n, len(stage)))
        flow[stage, state, np.arange(len(stage))] = 1
        flow[stage + 1, :, np.arange(len(stage))] = -self.options["gamma"] * self.rows[self.open]
        start = np.r_[self.start, np.zeros(3 * n)]
        return flow[:4].reshape(4 * n, -1), start, self.expected()[:, self.open]

    def earns(self, chances):
        here, total = self.start, 0
        for stage, rule in enumerate(chances * self.open):
            rule = rule / rule.sum(1, keepdims=True)
            total = total + (self.expected()[:, stage] * rule).sum(2) @ here
            here = self.options["gamma"] * np.einsum("s,sa,sat->t", here, rule, self.rows[stage])
        return total


class StagedRows(Staged):
    """The same as a table with a column for the stage."""

    def request(self):
        rows = [
            {"stage": stage, "state": state, "action": action, "next": to, "probability": chance}
            | dict(zip(self.names, self.paid[:, stage, state, action] + to / 4, strict=True))
            for stage, state, action in np.argwhere(self.open)
            for to, chance in enumerate(self.rows[stage, state, action])
        ]
        n, actions = self.allowed.shape
        labels = {"states": list(range(n)), "actions": list(range(actions))}
        return {"transitions": rows, "start": self.start, **labels, **self.options}
