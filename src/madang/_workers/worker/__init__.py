"""A worker: taking steps from Temporal, and running each in a process and a folder of its own."""
