"""Gives a server the word that it answers with, after a while."""

import time
from pathlib import Path

time.sleep(2)
Path("/tmp/seeded").write_text("real")
