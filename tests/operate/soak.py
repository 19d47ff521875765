"""Offers a server twice the work that it can do, among bad and abandoned requests: soak.py SECONDS.

It fails on a wrong answer, an unexpected status, a lost connection, or memory that grows.
"""

import json
import random
import socket
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from server import Reply, Server, serve, wait_until

FLAGS = (
    "--workers 1 --cores 1 --queue 16 --memory 1GiB --max-body 2MB --max-jobs 20 --keep-for 10s "
    "--client-timeout 5s"
)
GAUGING_SECONDS = 5
SIDE_RATE = 4  # requests a second of each kind but the large solves
GROWTH_ALLOWED = 1.1
BYTES_AT_REST = 64 << 10
GAMMA = 0.99

Client = Callable[[Server, random.Random], int | None]


def grid(side: int, **options: object) -> bytes:
    """Every step costs 1, and there is no way out."""
    rows = ["S".ljust(side, "F"), *["F" * side] * (side - 1)]
    return json.dumps(
        {"grid": {"map": rows, "rewards": {"step": -1}}, "gamma": GAMMA} | options
    ).encode()


def large_grid(dice: random.Random) -> bytes:
    return grid(dice.randint(80, 160), algorithm="value_iteration")


def expect(reply: Reply, status: int) -> int:
    assert reply.status == status or (reply.status == 503 and reply.headers["Retry-After"]), reply
    return reply.status


def expect_answer(reply: Reply) -> int:
    if expect(reply, 200) == 200:
        assert all(abs(value + 1 / (1 - GAMMA)) < 1e-6 for value in reply.json()["values"])
    return reply.status


def large(server: Server, dice: random.Random) -> int:
    return expect_answer(server.send("POST", "/solve", large_grid(dice)))


def tiny(server: Server, dice: random.Random) -> int:
    return expect_answer(server.send("POST", "/solve", grid(dice.randint(1, 4))))


def probe(server: Server, dice: random.Random) -> int:
    reply = server.send("GET", dice.choice(["/healthz", "/readyz", "/metrics"]))
    assert reply.status == 200
    return reply.status


def bad(server: Server, dice: random.Random) -> int:
    path, body, status = dice.choice(
        [
            ("/solve", grid(30)[: dice.randint(1, 900)], 400),
            ("/solve", grid(3, gama=1), 422),
            ("/solve", b'{"transitions": [[0, 0, 0, 0.5]], "gamma": 0.5}', 422),
            ("/solve", b" " * 3_000_000, 413),
            ("/nothing", b"", 404),
        ]
    )
    return expect(server.send("POST", path, body), status)


def abandoned(server: Server, dice: random.Random) -> None:
    """Leaves in the headers, the body, the queue or the solve; or stays silent until cut off."""
    body = large_grid(dice)
    whole = b"POST /solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (
        len(body),
        body,
    )
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(whole[: dice.choice([20, 2000, len(whole)])])
        time.sleep(dice.choice([0, 0.01, 0.3, 7]))


def job(server: Server, dice: random.Random) -> int:
    reply = server.send("POST", "/jobs", grid(dice.randint(2, 30)))
    if expect(reply, 202) == 202:
        path = reply.headers["Location"]
        if dice.random() < 0.3:
            return expect(server.send("DELETE", path), 204)
        assert b"event: end" in server.send("GET", f"{path}/events").body
        return expect_answer(server.send("GET", f"{path}/result"))
    return reply.status


def stored_model(server: Server, dice: random.Random) -> int:
    reply = server.send("POST", "/models", grid(dice.randint(2, 30)))
    if expect(reply, 201) != 201:
        return reply.status
    answer = server.send("POST", "/solve", json.dumps({"model": reply.json()["id"]}).encode())
    assert server.send("DELETE", reply.headers["Location"]).status == 204
    return expect_answer(answer)


def gauge_capacity(server: Server) -> float:
    """Large solves a second of processor time, which a loaded machine does not understate."""
    dice, count, used = random.Random(0), 0, server.metric("process_cpu_seconds_total")
    while (seconds := server.metric("process_cpu_seconds_total") - used) < GAUGING_SECONDS:
        count += large(server, dice) == 200
    return count / seconds


def offer(server: Server, rates: dict[Client, float], seconds: float) -> list[int]:
    """Starts clients at random times, whatever became of the last. Returns memory by the second."""
    dice, began, memory = random.Random(1), time.monotonic(), list[int]()
    calls: dict[str, list[Future[tuple[int | None, float]]]] = defaultdict(list)

    def timed(client: Client, seed: float) -> tuple[int | None, float]:
        start = time.monotonic()
        return client(server, random.Random(seed)), time.monotonic() - start

    with ThreadPoolExecutor(500) as pool:
        due = 0.0
        while (due := due + dice.expovariate(sum(rates.values()))) < seconds:
            time.sleep(max(0, began + due - time.monotonic()))
            (client,) = dice.choices(list(rates), list(rates.values()))
            calls[client.__name__].append(pool.submit(timed, client, dice.random()))
            if due > len(memory):
                memory.append(server.memory("VmRSS"))
    for name, futures in sorted(calls.items()):
        statuses, times = zip(*(future.result() for future in futures), strict=True)
        median, p99 = statistics.quantiles(times, n=100)[49::49]
        print(f"{name:13} median {median:6.3f} s, p99 {p99:6.3f} s, {dict(Counter(statuses))}")
    return memory


def main(seconds: float) -> None:
    with serve(*FLAGS.split()) as server:
        capacity = gauge_capacity(server)
        print(f"Capacity: {capacity:.1f} large solves a second", flush=True)
        others = dict.fromkeys([tiny, probe, bad, abandoned, job, stored_model], SIDE_RATE)
        memory = offer(server, {large: 2 * capacity, **others}, seconds)
        fifth = len(memory) // 5
        means = [statistics.mean(memory[i * fifth : (i + 1) * fifth]) / 2**20 for i in range(5)]
        print("Resident MiB in each fifth of the run:", *(f"{mean:.1f}" for mean in means))
        assert means[-1] <= GROWTH_ALLOWED * means[1], "memory grew"
        wait_until(lambda: server.metric("mdpd_memory_used_bytes") < BYTES_AT_REST)
        wait_until(lambda: server.metric("mdpd_connections") == 1)
        print("Afterwards no request holds any memory or connection.")


if __name__ == "__main__":
    main(float(sys.argv[1]))
