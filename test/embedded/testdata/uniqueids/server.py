"""Answers each connection with a 64-bit id: the number of its start, and then a counter. $BUG plants a bug."""

import itertools
import os
import socket

with open("/data/starts", "ab", buffering=0) as starts:
    starts.write(b".")
    start = 1 if os.environ.get("BUG") == "starts-again" else starts.tell()
server = socket.create_server(("", 7000))
for count in itertools.count():
    connection, _ = server.accept()
    with connection:
        connection.sendall(b"%d\n" % ((1 << 62) + (start << 32) + count))
