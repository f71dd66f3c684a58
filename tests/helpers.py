import os
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from itertools import product

import numpy as np
import polars as pl
import pytest

from kgtopic import KgtopicError, defaults
from kgtopic.features.encoders import open_encoder


def need(reason_it_is_missing):
    """Skip for want of a server, a browser or a model; in CI, where all are there, fail."""
    if reason_it_is_missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason_it_is_missing)


@contextmanager
def serving(respond):
    """A web server on loopback. `respond` gets the handler, which has a method `send`."""

    class Handler(BaseHTTPRequestHandler):
        def send(self, status, body=b"", headers=()):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            respond(self)

        do_POST = do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def why_not_installed(module):
    return (
        None
        if find_spec(module)
        else f"{module} is not installed; use `uv run --all-extras --group ci pytest`"
    )


@cache
def why_no_encoder():
    try:
        open_encoder(defaults.AUTO)
    except KgtopicError as error:
        return str(error)
    return None


def noisy_posts(seed, size, share):
    """Synthetic posts of words that lean to one side, so that no model can be sure."""
    random = np.random.default_rng(seed)
    is_on = np.arange(size) < share * size
    words = [f"w{a}{b}x" for a, b in product("bcdfghjklm", repeat=2)]
    chances = [np.exp(side * np.linspace(-1, 1, 100) * 0.4) for side in (-1, 1)]
    texts = [
        " ".join(random.choice(words, 10, p=chances[int(on)] / chances[0].sum())) for on in is_on
    ]
    return pl.DataFrame({"text": texts, "label": np.where(is_on, "on", "off")})
