"""Runs a folder of tests, several at a time.

Usage: run.py [--postgres] FOLDER BUILD_FOLDER [NAME_PART...]
With --postgres, each test's store is a PostgreSQL database.
"""

import atexit
import ctypes
import multiprocessing
import os
import sys
import time
import unittest
from pathlib import Path

from postgres import Postgres

PR_SET_CHILD_SUBREAPER = 36
WORKERS = 4


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def run_one(index):
    # Whatever a test leaves behind stays a descendant of this worker, where it can be seen.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    test, result, began = TESTS[index], unittest.TestResult(), time.monotonic()
    test.run(result)
    if os.environ.get("PLUGRUN_TIMES"):
        print(f"{time.monotonic() - began:.1f} s {test.id()}", flush=True)
    failures = "".join(f"FAILED {each}\n{text}" for each, text in result.errors + result.failures)
    skips = "".join(f"SKIPPED {test.id()}: {why}\n" for _, why in result.skipped)
    return ("failed" if failures else "skipped" if skips else "passed"), failures or skips


if sys.argv[1] == "--postgres":
    del sys.argv[1]
    server = Postgres(settings=["max_connections=400"])
    atexit.register(server.close)
    os.environ["PLUGRUN_STORE_SERVER"] = server.url
os.environ["PLUGRUN_BUILD"] = str(Path(sys.argv[2]).resolve())
TESTS = [
    test
    for test in flatten(unittest.defaultTestLoader.discover(sys.argv[1]))
    if any(part in test.id() for part in sys.argv[3:] or [""]) or "_FailedTest" in test.id()
]
counts = {"passed": 0, "failed": 0, "skipped": 0}
with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
    for verdict, text in pool.imap_unordered(run_one, range(len(TESTS))):
        counts[verdict] += 1
        print(text, end="", flush=True)
print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
sys.exit(1 if counts["failed"] or not counts["passed"] else 0)
