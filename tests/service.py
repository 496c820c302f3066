"""The service in a thread. It reaches the real database through a relay that tests can cut."""

import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import requests

from graphwarden.database import Database
from graphwarden.service.engine import Engine
from graphwarden.service.serving import http_server


class Relay:
    def __init__(self, uri):
        self._target = urlsplit(uri).hostname, urlsplit(uri).port
        self._listener, self._open = socket.create_server(("127.0.0.1", 0)), []
        self.uri, self.is_up = f"bolt://127.0.0.1:{self._listener.getsockname()[1]}", True
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.is_up:
                    near.close()
                    continue
                self._open += (ends := [near, socket.create_connection(self._target)])
                for pair in (ends, ends[::-1]):
                    pair[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    @staticmethod
    def _pass_on(source, target):
        with suppress(OSError):
            while content := source.recv(2**16):
                target.sendall(content)

    def cut(self):
        self.is_up = False
        for end in self._open:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.close()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def serving(address, name, token=None):
    with (
        closing(Relay(address.uri)) as relay,
        closing(Database(replace(address, uri=relay.uri))) as database,
        serving_from(database, name, token) as call,
    ):
        call.relay = relay
        yield call


@contextmanager
def serving_from(database, name, token=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        engine = Engine(database, name)
        server = http_server(engine, token)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"

        def call(path="/events", body=None, **headers):
            method = "GET" if body is None else "POST"
            content = {"data" if isinstance(body, bytes) else "json": body}
            headers = {key.replace("_", "-"): value for key, value in headers.items()}
            return requests.request(method, url + path, headers=headers, timeout=90, **content)

        call.engine, call.address = engine, listener.getsockname()
        try:
            yield call
        finally:
            server.should_exit = True
            thread.join()
            engine.stop()
