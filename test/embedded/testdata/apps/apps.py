"""Small applications on Python's stock threading HTTP server. The argument names the one to run."""

import itertools
import json
import os
import random
import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Answer = tuple[int, Any]
PORT = 7000
lock = threading.Lock()
data: dict[str, Any] = {}
tokens: dict[str, int] = {}


def register(method: str, key: str, body: Any) -> Answer:
    """A correct store of registers."""
    with lock:
        if method != "GET":
            data[key] = body
        return 200, data.get(key)


def jobs(method: str, key: str, body: Any) -> Answer:
    """Does each job that it accepts within a second, in any order."""
    done = data.setdefault(key, [])
    if method == "GET":
        return 200, list(done)
    threading.Timer(random.random(), done.append, [body]).start()
    return 202, None


def documents(method: str, key: str, body: Any) -> Answer:
    """Keeps the workers' documents. With FENCE=on, it refuses a lease that is older than one it has seen."""
    with lock:
        if method != "GET":
            if os.environ["FENCE"] == "on" and body["token"] < tokens.get(key, 0):
                return 409, None
            tokens[key] = body["token"]
        if method == "PUT":
            data[key] = body["document"]
        return 200, data.get(key, [])


def ask_store(method: str, key: str, body: Any) -> Answer:
    connection = HTTPConnection("store", PORT)
    connection.request(method, key, json.dumps(body))
    with connection.getresponse() as response:
        return response.status, json.load(response)


def replica(method: str, key: str, body: Any) -> Answer:
    """Passes requests on to the store. After a restart, it refuses some writes of the keys that match KEYS.

    Those are numbered from 0, and REFUSED is the range of numbers, as `FROM TO`.
    """
    with lock:
        if "refused" not in data:
            data["refused"] = range(*map(int, os.environ["REFUSED"].split())) if os.path.exists("/data/ran") else ()
            data["numbers"] = itertools.count()
            open("/data/ran", "w").close()
        if method != "GET" and re.search(os.environ["KEYS"], key) and next(data["numbers"]) in data["refused"]:
            return 503, None
    try:
        return ask_store(method, key, body)
    except OSError:
        return 502, None


def ask_redis(script: str, key: str, token: int = 0) -> int:
    with socket.create_connection(("redis", 6379)) as connection:
        connection.sendall(f'EVAL "{script}" 1 {key} {token}\r\n'.encode())
        return int(connection.makefile().readline()[1:])


ACQUIRE = "local t = redis.call('incr', 't') return redis.call('set', KEYS[1], t, 'NX', 'PX', 500) and t or 0"
RELEASE = "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0"


def worker(method: str, key: str, body: Any) -> Answer:
    """Takes a lease of 500 ms, reads a document, works for 200 ms, and writes it back with one more element."""
    if method == "GET":
        return ask_store("GET", key, None)
    token = ask_redis(ACQUIRE, key)
    if not token:
        return 423, None
    try:
        status, document = ask_store("POST", key, {"token": token})
        if status != 200:
            return status, None
        time.sleep(0.2)
        return ask_store("PUT", key, {"token": token, "document": [*document, body]})
    finally:
        ask_redis(RELEASE, key, token)


APPS: dict[str, Callable[[str, str, Any], Answer]] = {
    app.__name__: app for app in (register, jobs, documents, replica, worker)
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        request = self.rfile.read(size)
        if len(request) < size:
            return
        status, value = APPS[sys.argv[1]](self.command, self.path, json.loads(request or "null"))
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = answer


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("", PORT), Handler).serve_forever()
