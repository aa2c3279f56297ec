"""Running a workload with one engine, and taking its time and memory."""

import resource
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.support import toolchain

_SAMPLE_SECONDS = 0.05


class Figures(NamedTuple):
    seconds: float
    megabytes: float
    processor_seconds: float
    engine_megabytes: float
    provider_megabytes: float


class Bench:
    """A folder and a cache of one engine's own, prepared for the workload."""

    def __init__(self, program, workload, home):
        self._workload, self._home, self._folder = workload, home, home / "work"
        for name, text in workload.files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text)
        tools = {"TF": program, "TG": "madang" if program == "madang" else "terragrunt", "TG_TF_PATH": program}
        self._environment = toolchain.offline_environment(home, home / "cache") | tools
        self._run(workload.prepare, {})

    def measure(self, *, cold=False, **variables):
        cache = {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=self._home)} if cold else {}
        figures, output = self._run(self._workload.command, variables | cache)
        assert output.count(self._workload.summary) >= self._workload.times, output[-2000:]
        return figures

    def _run(self, command, variables):
        samples, ended = [(0.0, 0.0)], threading.Event()

        def sample():
            while not ended.wait(_SAMPLE_SECONDS):
                samples.append(_megabytes(process.pid))

        with tempfile.TemporaryFile("w+") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            started, used = time.perf_counter(), _processor_seconds()
            process = subprocess.Popen(
                command, shell=True, cwd=self._folder, env=self._environment | variables, **streams
            )
            threading.Thread(target=sample).start()
            process.wait()
            seconds = time.perf_counter() - started
            ended.set()
            log.seek(0)
            output = log.read()
        assert process.returncode == 0, output[-2000:]
        engine, providers = map(max, zip(*samples, strict=True))
        return Figures(seconds, max(map(sum, samples)), _processor_seconds() - used, engine, providers), output


def _processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _megabytes(pid):
    """Anonymous resident memory, with that of all descendants: the engine's, and its providers'."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        size = int(status.split("RssAnon:")[1].split()[0]) / 1024
        own = (0, size) if status.startswith("Name:\tterraform-prov") else (size, 0)
        children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in _children(task)]
        return tuple(map(sum, zip(own, *map(_megabytes, children), strict=True)))
    return 0, 0


def _children(task):
    with suppress(OSError):
        return (task / "children").read_text().split()
    return []
