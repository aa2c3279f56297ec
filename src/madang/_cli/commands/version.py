"""version. Without a lock file, `main` answers before it comes to this."""

from madang._cli.about import version_text
from madang._cli.command import Command
from madang._cli.flags import Flag
from madang._cli.invocation import Invocation
from madang._install.lock_file import read_locks


def _version(call: Invocation) -> int:
    selected = {str(source): str(lock.version) for source, lock in sorted(read_locks(call.project.folder).items())}
    call.view.text(version_text(selected, as_json=call.options.switch("json")))
    return 0


VERSION = Command(
    _version,
    "Show the version of madang, and of the providers in the lock file.",
    (Flag("json", "Write JSON."),),
)
