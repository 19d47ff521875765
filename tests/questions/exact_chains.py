"""Random small models, and what a policy does in them, in exact fractions."""

from fractions import Fraction

MEASURES = ("qaly", "cost", "waste")


def solve(matrix, vector):
    """Gauss-Jordan elimination."""
    rows = [[*row, last] for row, last in zip(matrix, vector, strict=True)]
    for i in range(len(rows)):
        pivot = next(row for row in rows[i:] if row[i])
        rows.remove(pivot)
        pivot = [x / pivot[i] for x in pivot]
        rows = [[x - row[i] * y for x, y in zip(row, pivot, strict=True)] for row in rows]
        rows.insert(i, pivot)
    return [row[-1] for row in rows]


def random_rows(random, n, ends):
    """Counts, so that the probabilities are exact. Few next states give classes and periods."""
    rows = []
    for state in range(n):
        for action in range(random.randint(1, 3)):
            for _ in range(random.choice((1, 1, 2, 3))):
                row = {"state": state, "action": action, "next": random.randrange(n)}
                row["count"] = random.choice((1, 2, 3, 1000))
                row["done"] = ends and random.random() < 0.15
                rows.append(row | {name: random.randint(-3, 9) / 4 for name in MEASURES})
    random.shuffle(rows)
    return rows


class Chain:
    """`choice[state]` maps actions to probabilities. Terminal states have no moves."""

    def __init__(self, rows, n, terminal, choice):
        self.states = range(n)
        self.terminal = terminal
        self.moves = [[Fraction(0)] * n for _ in self.states]
        self.paid = {name: [Fraction(0)] * n for name in MEASURES}
        for row in rows:
            state, action = row["state"], row["action"]
            if state in terminal:
                continue
            total = sum(r["count"] for r in rows if (r["state"], r["action"]) == (state, action))
            chance = Fraction(choice[state].get(action, 0)) * Fraction(row["count"], total)
            self.moves[state][row["next"]] += 0 if row["done"] else chance
            for name in MEASURES:
                self.paid[name][state] += chance * Fraction(row[name])

    def step(self, shares):
        return [sum(shares[i] * self.moves[i][j] for i in self.states) for j in self.states]

    def visits(self, start, gamma):
        matrix = [[(i == j) - gamma * self.moves[j][i] for j in self.states] for i in self.states]
        return solve(matrix, start)

    def values(self, name, gamma):
        matrix = [[(i == j) - gamma * self.moves[i][j] for j in self.states] for i in self.states]
        return solve(matrix, self.paid[name])


# Limits as gamma goes to 1 (Abel's means) are exact to about this, times the time to mix.
NEARLY_ONE = 1 - Fraction(1, 10**60)


def long_run_shares(chain, start):
    visits = chain.visits(start, NEARLY_ONE)
    return [x if i in chain.terminal else x * (1 - NEARLY_ONE) for i, x in enumerate(visits)]


def undiscounted_visits(chain, start):
    return [x if x < 10**30 else float("inf") for x in chain.visits(start, NEARLY_ONE)]
