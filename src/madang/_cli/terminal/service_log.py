"""The log of a command that runs for long, as a worker and the server do."""

from datetime import datetime

from madang._cli.terminal.console import Terminal


def log_line(terminal: Terminal, text: str) -> None:
    terminal.err(f"{datetime.now().astimezone().isoformat(timespec='seconds')} {text}")
