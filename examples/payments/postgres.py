"""Just enough of a PostgreSQL client for api.py, so that the example installs nothing. It sends no password."""

import json
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

PROTOCOL = 3 << 16
# How to read a value, by the number of its type: bigint, smallint, integer, json, numeric and jsonb. Others are text.
READERS: dict[int, Callable[[bytes], object]] = dict.fromkeys((20, 21, 23, 114, 1700, 3802), json.loads)


class DatabaseError(Exception):
    """The server refused a statement, or could not be reached."""


def literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool() | int():
            return f"({value})"
        case list():
            return f"ARRAY[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''") + "'"


def columns(description: bytes) -> Iterator[Callable[[bytes], object]]:
    """Yields the reader of each column."""
    rest = description[2:]
    while rest:
        _, _, rest = rest.partition(b"\0")
        yield READERS.get(int.from_bytes(rest[6:10], "big"), bytes.decode)
        rest = rest[18:]


def values(row: bytes, readers: list[Callable[[bytes], object]]) -> Iterator[object]:
    at = 2
    for read in readers:
        (size,) = struct.unpack_from("!i", row, at)
        at += 4 + max(size, 0)
        yield None if size < 0 else read(row[at - size : at])


class Database:
    """One connection. Outside a transaction, each statement commits by itself. After an error it must be closed."""

    def __init__(self, url: str) -> None:
        place = urlsplit(url)
        try:
            with socket.create_connection((place.hostname, place.port or 5432)) as connection:
                self.stream = connection.makefile("rwb")
        except OSError as error:
            raise DatabaseError(f"cannot connect: {error}") from error
        settings = f"user\0{place.username}\0database\0{place.path[1:]}\0\0"
        self.ask(b"", struct.pack("!i", PROTOCOL) + settings.encode())

    def run(self, statement: str, *arguments: object) -> list[tuple[Any, ...]]:
        """Runs a statement, with an argument in place of each %s, and returns its rows."""
        return self.ask(b"Q", (statement % tuple(map(literal, arguments))).encode() + b"\0")

    def ask(self, kind: bytes, body: bytes) -> list[tuple[Any, ...]]:
        readers, rows = [], []
        try:
            self.stream.write(kind + struct.pack("!i", 4 + len(body)) + body)
            self.stream.flush()
            while kind != b"Z":
                kind, size = struct.unpack("!ci", self.read(5))
                body = self.read(size - 4)
                if kind == b"T":
                    readers = list(columns(body))
                elif kind == b"D":
                    rows.append(tuple(values(body, readers)))
                elif kind == b"E":
                    raise DatabaseError(next(f[1:] for f in body.decode().split("\0") if f.startswith("M")))
        except OSError as error:
            raise DatabaseError(f"the connection was lost: {error}") from error
        return rows

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        if len(data) < size:
            raise DatabaseError("the server closed the connection")
        return data

    def close(self) -> None:
        with suppress(OSError):
            self.stream.close()
