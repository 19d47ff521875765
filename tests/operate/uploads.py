"""Twenty 200 MB uploads at once under a 1 GiB budget: each is served or refused, within it."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from server import Reply, Server, serve

CLIENTS = 20
BODY_BYTES = 200_000_000
SUCCESSORS = 50
# Every step earns 1, so at this gamma each state is worth 2.
PATH = "/solve?gamma=0.5"


def rows(pattern: str) -> list[str]:
    """As many states' outcomes as fill a body."""
    share = 1 / SUCCESSORS
    n_states = BODY_BYTES // (SUCCESSORS * (len(pattern % (10_000, 10_000, share)) + 1))
    return [
        pattern % (state, (state + 7 * step) % n_states, share)
        for state in range(n_states)
        for step in range(SUCCESSORS)
    ]


def check(reply: Reply) -> int:
    if reply.status == 200:
        assert all(abs(value - 2) < 1e-6 for value in reply.json()["values"])
    else:
        assert reply.status == 503 and reply.headers["Retry-After"], reply.body
    return reply.status


def crowd(server: Server, kind: str, text: str) -> None:
    body = text.encode()
    with ThreadPoolExecutor(CLIENTS) as pool:
        replies = pool.map(lambda _: server.send("POST", PATH, body, kind), range(CLIENTS))
        statuses = Counter(map(check, replies))
    peak = server.memory("VmHWM")
    print(f"{kind}, {len(body) / 1e6:.0f} MB: {dict(statuses)}, peak {peak >> 20} MiB")
    assert statuses[200], "none was served"
    assert peak <= 1 << 30


def main() -> None:
    with serve("--memory", "1GiB") as server:
        crowd(
            server, "application/json", f'{{"transitions":[{",".join(rows("[%d,0,%d,%.17f,1]"))}]}}'
        )
        header = "state,action,next,probability,reward"
        crowd(server, "text/csv", "\n".join([header, *rows("%d,0,%d,%.17f,1")]))


if __name__ == "__main__":
    main()
