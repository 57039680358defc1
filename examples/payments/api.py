"""A small payments API. It is correct, unless $BUG names one of BUGS."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, LifoQueue
from typing import Any

from postgres import Database, DatabaseError

BUGS = ("not-atomic", "charged-twice", "early-ack", "no-fencing")
BUG = os.environ["BUG"]
LEASE = "300 ms"

Answer = tuple[int, object]  # a status and a JSON body

idle: LifoQueue[Database] = LifoQueue()


@contextmanager
def database() -> Iterator[Database]:
    """Lends a connection. After an error it is closed, which rolls its transaction back."""
    try:
        db = idle.get_nowait()
    except Empty:
        db = Database(os.environ["DATABASE_URL"])
    try:
        yield db
    except BaseException:
        db.close()
        raise
    idle.put(db)


def once(db: Database, key: str, work: Callable[[], Answer]) -> Answer:
    """Does work in a transaction. A request that comes again with the same key gets the first one's answer."""
    db.run("BEGIN")
    is_new = db.run("INSERT INTO answers VALUES (%s) ON CONFLICT DO NOTHING RETURNING 1", key)
    if is_new or BUG == "charged-twice":
        status, body = work()
        db.run("UPDATE answers SET status = %s, body = %s WHERE idempotency_key = %s", status, json.dumps(body), key)
    else:
        [(status, body)] = db.run("SELECT coalesce(status, 503), body FROM answers WHERE idempotency_key = %s", key)
    db.run("COMMIT")
    return status, body


def open_accounts(db: Database, balances: list[int]) -> Answer:
    rows = "SELECT n - 1, balance FROM unnest(%s) WITH ORDINALITY AS t(balance, n)"
    db.run(f"INSERT INTO accounts {rows} ON CONFLICT DO NOTHING", balances)
    return 200, {}


def transfer(db: Database, key: str, source: int, target: int, amount: int) -> Answer:
    db.run("SELECT FROM accounts WHERE id IN (%s, %s) ORDER BY id FOR UPDATE", source, target)
    debit = "UPDATE accounts SET balance = balance - %s WHERE id = %s AND balance >= %s RETURNING 1"
    if not db.run(debit, amount, source, amount):
        return 402, {"error": "insufficient funds"}
    if BUG == "not-atomic":
        db.run("COMMIT AND CHAIN")
    time.sleep(0.005)  # stands for a fraud check
    db.run("UPDATE accounts SET balance = balance + %s WHERE id = %s", amount, target)
    db.run("INSERT INTO payments VALUES (%s, %s)", key, amount)
    return 200, {}


def submit_job(db: Database, queue: str, invoice: int) -> Answer:
    db.run("INSERT INTO jobs (queue, invoice) VALUES (%s, %s)", queue, invoice)
    return 202, {}


def work_on_jobs(db: Database) -> None:
    """Turns a batch of jobs into receipts. Committing their removal acknowledges them."""
    db.run("BEGIN")
    batch = "SELECT id FROM jobs ORDER BY id LIMIT 50 FOR UPDATE SKIP LOCKED"
    jobs = db.run(f"DELETE FROM jobs WHERE id IN ({batch}) RETURNING queue, invoice")
    if BUG == "early-ack":
        db.run("COMMIT AND CHAIN")
    time.sleep(0.15 if jobs else 0.02)  # stands for a call to the bank
    for queue, invoice in jobs:
        db.run("INSERT INTO receipts (queue, invoice) VALUES (%s, %s)", queue, invoice)
    db.run("COMMIT")


def take_receipt(db: Database, queue: str) -> Answer:
    oldest = "SELECT id FROM receipts WHERE queue = %s ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"
    taken = db.run(f"DELETE FROM receipts WHERE id = ({oldest}) RETURNING invoice", queue)
    return 200, {"invoice": taken[0][0] if taken else None}


def acquire(db: Database, name: str) -> int | None:
    """Takes a lock for the time of LEASE. It returns a token that is higher than all before, or None if it is held."""
    granted = db.run(
        """INSERT INTO leases VALUES (%s, 1, now() + %s) ON CONFLICT (name) DO UPDATE
           SET token = leases.token + 1, expires = excluded.expires WHERE leases.expires < now() RETURNING token""",
        name, LEASE,
    )
    return granted[0][0] if granted else None


def release(db: Database, name: str, token: int | None) -> Answer:
    db.run("UPDATE leases SET expires = '-infinity' WHERE name = %s AND token = %s", name, token)
    return 200, {}


def add_to_total(db: Database, name: str, amount: int) -> Answer:
    """Reads a total and writes it back, under a lock. The row's fence keeps out a holder whose lease has passed on."""
    token = acquire(db, name)
    if token is None:
        return 423, {"error": "locked"}
    [(total,)] = db.run(
        """INSERT INTO totals VALUES (%s, 0, %s) ON CONFLICT (name) DO UPDATE
           SET fence = greatest(totals.fence, excluded.fence) RETURNING amount""",
        name, token,
    )
    time.sleep(0.1)  # stands for a look at the exchange rate
    written = db.run(
        """WITH written AS (UPDATE totals SET amount = %s WHERE name = %s AND (fence = %s OR %s) RETURNING name)
           INSERT INTO additions SELECT name, %s FROM written RETURNING 1""",
        total + amount, name, token, BUG == "no-fencing", amount,
    )
    release(db, name, token)
    return (200, {}) if written else (409, {"error": "the lease ran out"})


def audit(db: Database) -> Answer:
    """Counts what is amiss in the books. It is one statement, so it sees one moment."""
    [(report,)] = db.run(
        """SELECT json_build_object(
             'repeated_payments', (SELECT count(*) - count(DISTINCT idempotency_key) FROM payments),
             'missing_from_totals',
               (SELECT coalesce(sum(amount), 0) FROM additions) - (SELECT coalesce(sum(amount), 0) FROM totals),
             'jobs_without_receipt',
               (SELECT count(*) FROM answers WHERE status = 202) - (SELECT count(*) FROM receipts))"""
    )
    return 200, report


def route(db: Database, method: str, path: list[str], key: str, body: Any) -> Answer:
    match method, path:
        case "PUT", ["accounts"]:
            return open_accounts(db, body)
        case "GET", ["accounts"]:
            return 200, [{"id": n, "balance": b} for n, b in db.run("SELECT id, balance FROM accounts ORDER BY id")]
        case "POST", ["transfers"]:
            return once(db, key, lambda: transfer(db, key, body["from"], body["to"], body["amount"]))
        case "POST", ["queues", queue, "jobs"]:
            return once(db, key, lambda: submit_job(db, queue, body["invoice"]))
        case "POST", ["queues", queue, "take"]:
            return once(db, key, lambda: take_receipt(db, queue))
        case "POST", ["locks", name, "acquire"]:
            token = acquire(db, name)
            return 200 if token else 423, {"token": token}
        case "POST", ["locks", name, "release"]:
            return release(db, name, body["token"])
        case "POST", ["totals", name]:
            return add_to_total(db, name, body["amount"])
        case "GET", ["totals", name]:
            return 200, {"amount": db.run("SELECT coalesce(max(amount), 0) FROM totals WHERE name = %s", name)[0][0]}
        case "GET", ["audit"]:
            return audit(db)
    return 404, {"error": "no such route"}


class Handler(BaseHTTPRequestHandler):
    def serve(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        key = self.headers.get("Idempotency-Key") or os.urandom(16).hex()
        try:
            with database() as db:
                status, body = route(db, self.command, self.path.split("/")[1:], key, request)
        except DatabaseError as error:
            status, body = 503, {"error": str(error).partition("\n")[0]}
        text = json.dumps(body).encode()
        with suppress(ConnectionError):  # nginx may have given up
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

    do_GET = do_PUT = do_POST = serve


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    if BUG not in ("none", *BUGS):
        sys.exit(f"BUG is {BUG!r}, but must be none or one of {', '.join(BUGS)}")
    threading.Thread(target=Server(("", 8000), Handler).serve_forever, daemon=True).start()
    while True:
        try:
            with database() as db:
                work_on_jobs(db)
        except DatabaseError as error:
            print("the jobs must wait:", str(error).partition("\n")[0], flush=True)
            time.sleep(0.1)


if __name__ == "__main__":
    main()
