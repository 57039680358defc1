"""Turns thesis's requests into calls to server.py."""

import json
import os
import socket
import sys
from typing import Any

host, port = os.environ["THESIS_NODE"].split(":")


def generate() -> dict[str, Any]:
    try:
        with socket.create_connection((host, int(port))) as server:
            return {"type": "ok", "value": int(server.makefile().readline())}
    except (OSError, ValueError) as error:
        return {"type": "info", "error": str(error)}


for line in sys.stdin:
    request = json.loads(line)
    reply = generate() if request["f"] == "generate" else {"type": "unsupported"}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
