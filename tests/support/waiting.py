"""Waiting for something that another process does."""

import time


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The wait was too long."
        time.sleep(0.03)
