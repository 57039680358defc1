"""Answers each connection with a word: server.py WORD ADDRESS [DELAY [WORKERS]].

An address is HOST:PORT or a path. A word that names a file stands for what that holds.
"""

import os
import socket
import sys
import time
from pathlib import Path

word, address = sys.argv[1:3]
delay, workers = [*map(int, sys.argv[3:]), 0, 0][:2]
time.sleep(delay)
host, _, port = address.partition(":")
listener = socket.create_server((host, int(port))) if port else socket.create_server(address, family=socket.AF_UNIX)
for _worker in range(workers):
    if os.fork() == 0:
        break
else:
    if workers:
        os.wait()
while True:
    with listener.accept()[0] as connection:
        connection.sendall(Path(word).read_bytes() if Path(word).exists() else word.encode())
