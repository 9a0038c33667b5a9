"""A real HTTP server on loopback that records what it is asked."""

import contextlib
import itertools
import os
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Below the ports that the system hands out, and apart for each process, so nobody takes one before it is used.
_PORTS = itertools.count(20_000 + os.getpid() % 100 * 100)


def unused_port():
    """For a server that has to be told its port, or for an address at which nothing answers."""
    while True:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


@dataclass
class Asked:
    at: float
    path: str
    headers: object
    body: bytes
    method: str = "GET"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        pass  # a killed client is part of some tests


class Site:
    """`pages` maps a path to a body or to (status, headers, body), or is a function of the request."""

    def __init__(self, pages, host="127.0.0.1", tls=None):
        self.pages = pages
        self.log = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                site.log.append(asked := Asked(time.time(), self.path, self.headers, body, self.command))
                answer = site.pages(asked) if callable(site.pages) else site.pages.get(self.path)
                answer = answer(asked) if callable(answer) else answer
                if not isinstance(answer, tuple):
                    answer = (404, {}, "") if answer is None else (200, {}, answer)
                status, headers, body = answer
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in {
                    "Content-Type": "text/html",
                    "Content-Length": len(body) if isinstance(body, bytes) else None,
                    **headers,
                }.items():
                    for one in value if isinstance(value, list) else [] if value is None else [value]:
                        self.send_header(name, str(one))
                self.end_headers()
                body = b"" if self.command == "HEAD" else body
                with contextlib.suppress(OSError):
                    for part in [body] if isinstance(body, bytes) else body:
                        self.wfile.write(part)

            def do_HEAD(self):
                self.do_GET()

            def do_POST(self):
                self.do_GET()

            def log_message(self, *arguments):
                pass

        self._server = _Server((host, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.name = f"{host}:{self.port}"
        self.url = f"http{'s' * bool(tls)}://{self.name}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        """The pages asked for, in order."""
        others = ("/robots.txt", "/sitemap.xml", *self.probes)
        return [asked.path for asked in self.log if asked.path not in others]

    @property
    def probes(self):
        """The requests for a URL that cannot exist."""
        return [asked.path for asked in self.log if "pageshape-probe-" in asked.path]

    @property
    def gaps(self):
        return [later.at - earlier.at for earlier, later in zip(self.log, self.log[1:], strict=False)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
