"""The private server's life, and calls to a shared one."""

import multiprocessing
import os
import signal
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mdpd
import numpy as np
import pytest
from conftest import ENDLESS, Q, R, metric, wait_for

SMALL = {"Q": Q, "R": R, "gamma": 0.5}


def socket_of(client):
    client.solve(SMALL)
    return Path(client._server.url.removeprefix("unix:"))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("depth", [0, 120])
def test_the_private_server_is_closed_to_others(monkeypatch, tmp_path, depth):
    (folder := tmp_path / ("x" * depth)).mkdir(exist_ok=True)
    shared = {"LISTEN": "127.0.0.1:0", "DATA_DIR": tmp_path / "shared", "TOKEN": "t"}
    for name, value in shared.items():
        monkeypatch.setenv(f"MDPD_{name}", str(value))
    monkeypatch.setenv("TMPDIR", str(folder))
    with mdpd.Client() as client:
        path = socket_of(client)
        assert [stat.S_IMODE(p.stat().st_mode) & 0o077 for p in (path, path.parent)] == [0, 0]
        client.store(SMALL)
        held = Path(f"/proc/{client._server._process.pid}/fd").iterdir()
        sockets = {name[8:-1] for name in map(os.readlink, held) if name.startswith("socket:")}
        on_tcp = {row.split()[9] for row in Path("/proc/net/tcp").read_text().splitlines()}
        assert sockets and not sockets & on_tcp
    assert not path.parent.exists() and not (tmp_path / "shared").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_private_server_ends_with_the_process(ending):
    script = f"""if True:
        import mdpd
        mdpd.store({ENDLESS})
        print(mdpd._client._server.url, mdpd._client._server._process.pid, flush=True)
        mdpd.solve({ENDLESS})"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as user:
        url, pid = user.stdout.readline().split()
        with mdpd.Client(url) as other:
            wait_for(lambda: metric(other, "mdpd_workers_busy"))
        user.send_signal(ending)
    wait_for(lambda: not is_running(pid))
    assert not Path(url.removeprefix("unix:")).parent.exists()


def test_a_fork_does_not_keep_the_server_of_a_killed_parent():
    script = """if True:
        import contextlib, mdpd, os
        tiny = {"P": [[1]], "R": [1], "gamma": 0}
        mdpd.solve(tiny)
        if os.fork():
            print(mdpd._client._server._process.pid, flush=True)
            os.kill(os.getpid(), 9)
        input()
        with contextlib.suppress(mdpd.Unreachable):
            mdpd.solve(tiny)
        print(mdpd.solve(tiny).status)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as user:
        pid = int(user.stdout.readline())
        wait_for(lambda: not is_running(pid))
        assert user.communicate("\n")[0] == "optimal\n"


def test_a_private_server_that_dies_is_replaced():
    with mdpd.Client() as client:
        path = socket_of(client)
        client._server._process.kill()
        client._server._process.wait()
        with pytest.raises(mdpd.Unreachable):
            client.solve(SMALL)
        assert socket_of(client) != path and not path.parent.exists()


def test_why_no_server_starts(monkeypatch, tmp_path):
    monkeypatch.setenv("MDPD_CORES", "many")
    with pytest.raises(mdpd.Unreachable, match="did not start: .*MDPD_CORES"):
        mdpd.Client().solve(SMALL)
    monkeypatch.delenv("MDPD_CORES")
    binary = os.environ["MDPD_BINARY"]
    monkeypatch.delenv("MDPD_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mdpd.Unreachable, match="no mdpd on the PATH"):
        mdpd.Client().solve(SMALL)
    (tmp_path / "mdpd").symlink_to(binary)
    assert mdpd.Client().solve(SMALL).converged


def value_at(gamma, model=None):
    return (
        mdpd.solve(SMALL, gamma=gamma).values[1]
        if model is None
        else model.solve(gamma=gamma).values[1]
    )


def test_threads_and_forks_share_a_client():
    gammas = np.linspace(0, 0.9, 100)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(value_at, gammas)) == pytest.approx(4 / (1 - gammas))
    with mdpd.store(SMALL) as model, multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map(value_at, gammas, 1) == pytest.approx(4 / (1 - gammas))
        assert forks.apply(value_at, (0.5, model)) == pytest.approx(8)
    assert value_at(0.5) == pytest.approx(8)


def interrupt_when(condition):
    def watch():
        wait_for(condition)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=watch).start()
    return pytest.raises(KeyboardInterrupt)


def test_a_long_solve_draws_a_bar_and_ctrl_c_stops_it(capsys):
    with mdpd.Client(progress=True) as client:
        with interrupt_when(lambda: "%  iteration" in capsys.readouterr().err):
            client.solve(ENDLESS)
        wait_for(lambda: not metric(client, "mdpd_workers_busy"))
        job = client.submit(ENDLESS)
        with interrupt_when(lambda: "%  iteration" in capsys.readouterr().err):
            job.result()
        assert job.result().status == "cancelled"
        capsys.readouterr()
        assert client.solve(SMALL).converged
        with pytest.raises(mdpd.Refusal, match="no operation in hand"):
            client._json("GET", "/progress/finished")


def test_the_token_and_the_kept_connection(serve, monkeypatch):
    url = serve(token="secret")
    with pytest.raises(mdpd.Refusal, match="token is missing"):
        mdpd.Client(url).solve(P=np.eye(400), R=np.ones(400), gamma=0.5)
    with pytest.raises(ValueError, match="one word"):
        mdpd.Client(url, "secret\r\nX: y").solve(SMALL)
    monkeypatch.setenv("MDPD_URL", url + "/")
    monkeypatch.setenv("MDPD_TOKEN", "secret\n")
    with mdpd.Client() as client:
        client.solve(SMALL)
        kept = list(client._transport._idle)
        assert client.solve(SMALL).converged and client._transport._idle == kept


def test_a_connection_that_was_closed_for_idling(serve):
    url = serve("--client-timeout", "100ms")
    with mdpd.Client(url) as client:
        client.solve(SMALL)
        wait_for(lambda: metric(mdpd.Client(url), "mdpd_connections_cut_total"))
        assert client.solve(SMALL).converged


def test_a_busy_server_is_tried_again(serve):
    url = serve("--workers", "1", "--max-jobs", "1")
    with mdpd.Client(url) as client, mdpd.Client(url, patience=0) as hasty:
        running = client.submit(ENDLESS)
        wait_for(lambda: running.info()["state"] == "running")
        client.submit(SMALL)
        with pytest.raises(mdpd.Refusal) as full:
            hasty.submit(SMALL)
        assert full.value.status == 503
        refusals = 'mdpd_http_requests_total{method="POST",route="/jobs",status="503"}'
        with ThreadPoolExecutor(1) as thread:
            began, late = time.monotonic(), thread.submit(client.submit, SMALL)
            wait_for(lambda: metric(hasty, refusals) > 1)
            running.cancel()
            assert late.result().result().converged and time.monotonic() - began >= 1


def test_a_body_past_the_limit_gets_its_refusal(serve):
    with pytest.raises(mdpd.Refusal, match="--max-body"):
        mdpd.Client(serve("--max-body", "1KiB")).solve(P=np.eye(1500), R=np.ones(1500), gamma=0.5)


def test_a_server_on_a_unix_socket(tmp_path):
    address = f"unix:{tmp_path}/socket"
    with pytest.raises(mdpd.Unreachable, match="cannot reach"):
        mdpd.Client(address).solve(SMALL)
    binary, flags = os.environ["MDPD_BINARY"], ["--listen", address]
    with subprocess.Popen([binary, "serve", *flags, "--data-dir", tmp_path]) as server:
        try:
            wait_for(lambda: subprocess.run([binary, "health", *flags]).returncode == 0)
            assert mdpd.Client(address).solve(SMALL).converged
        finally:
            server.terminate()
    assert not (tmp_path / "socket").exists()
