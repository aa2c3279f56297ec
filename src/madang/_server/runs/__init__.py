"""Runs: the queue, and the way from a commit through a plan and an approval to an apply."""
