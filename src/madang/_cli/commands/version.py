"""version."""

from madang._cli.command import Command
from madang._cli.flags import Flag
from madang._cli.invocation import Invocation
from madang._install.lock_file import read_locks
from madang._install.packages import PLATFORM
from madang._version import OPENTOFU_LEVEL, TERRAFORM_LEVEL
from madang._version import VERSION as OWN_VERSION


def _version(call: Invocation) -> int:
    selected = {str(source): str(lock.version) for source, lock in sorted(read_locks(call.project.folder).items())}
    if call.options.switch("json"):
        document = {
            "madang_version": OWN_VERSION,
            "terraform_version": OPENTOFU_LEVEL,
            "platform": PLATFORM,
            "provider_selections": selected,
        }
        call.view.documents([document], indent=2)
        return 0
    call.view.text(f"madang v{OWN_VERSION}\non {PLATFORM}")
    call.view.text(f"for the language of OpenTofu v{OPENTOFU_LEVEL} and Terraform v{TERRAFORM_LEVEL}")
    for source, version in selected.items():
        call.view.text(f"+ provider {source} v{version}")
    return 0


VERSION = Command(
    _version,
    "Show the version of madang, and of the providers in the lock file.",
    (Flag("json", "Write JSON."),),
)
