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

    def request(self):
        rows = []
        for state, action in np.argwhere(self.allowed):
            row, paid = self.rows[state, action], self.paid[:, state, action]
            common = {"state": state, "action": action, **dict(zip(self.names, paid, strict=True))}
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
