"""Runs a temporary server on the real address, sleeps quietly, and becomes the real server."""

import os
import subprocess
import sys
import time

temporary = subprocess.Popen([sys.executable, "server.py", "temporary", "0.0.0.0:80"])
time.sleep(6)
temporary.terminate()
temporary.wait()
os.execv(sys.executable, [sys.executable, "server.py", "real", "0.0.0.0:80"])
