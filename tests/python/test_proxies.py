"""Replies as a proxy may frame them, from a real server behind a small one."""

import http.client
import http.server
import ssl
import threading

import mdpd
import pytest
from conftest import Q, R


@pytest.fixture
def proxy(serve):
    behind = serve().removeprefix("http://")

    class Proxy(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            _, framing, path = self.path.split("/", 2)
            upstream = http.client.HTTPConnection(behind)
            body = self.rfile.read(int(self.headers["Content-Length"]))
            upstream.request("POST", "/" + path, body, dict(self.headers))
            answer = upstream.getresponse().read()
            upstream.close()
            ok, chunked = b"HTTP/1.1 200 OK\r\n", b"transfer-encoding:chunked\r\n\r\n"
            chunks = b"".join(b"%x;x=y\r\n%s\r\n" % (len(p), p) for p in (answer[:99], answer[99:]))
            self.close_connection = framing != "chunks"
            self.wfile.write(
                {
                    "chunks": b"HTTP/1.1 100 Continue\r\n\r\n"
                    + ok
                    + chunked
                    + chunks
                    + b"0\r\n\r\n",
                    "until-closed": ok + b"\r\n" + answer,
                    "cut-chunks": ok + chunked + chunks,
                    "cut": ok + b"Content-Length: %d\r\n\r\n%s" % (len(answer), answer[:99]),
                    "page": b"HTTP/1.1 502 Bad Gateway\r\n\r\n<h1>No\nupstream</h1>",
                    "login": ok + b"\r\n<h1>Sign in</h1>",
                }[framing]
            )

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lambda framing: mdpd.Client(f"http://127.0.0.1:{server.server_port}/{framing}")
        server.shutdown()


def test_each_framing(proxy):
    for framing in "chunks", "until-closed":
        with proxy(framing) as client:
            for _ in range(2):
                assert client.solve(Q=Q, R=R, gamma=0.5).values == pytest.approx([4, 8])
    faults = {"cut": "cut off", "cut-chunks": "cut off", "page": "502: <h1>No upstream"}
    for framing, words in (faults | {"login": "not a whole answer"}).items():
        with pytest.raises(mdpd.Error, match=words):
            proxy(framing).solve(Q=Q, R=R, gamma=0.5)


def test_a_link_that_fails_in_tls_is_replaced(serve):
    class Closed:
        def sendall(self, _):
            raise ssl.SSLEOFError(8, "EOF occurred in violation of protocol")

        readline = sendall

        def close(self):
            pass

    with mdpd.Client(serve()) as client:
        client.solve(Q=Q, R=R, gamma=0.5)
        kept = client._transport._idle[0]
        kept.close()
        kept._link = kept._input = Closed()
        assert client.solve(Q=Q, R=R, gamma=0.5).values == pytest.approx([4, 8])
