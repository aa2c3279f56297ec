"""What `version` prints. Wrappers ask on every run, so this imports next to nothing."""

from collections.abc import Mapping

from madang._version import OPENTOFU_LEVEL, PLATFORM, TERRAFORM_LEVEL, VERSION


def version_text(providers: Mapping[str, str], *, as_json: bool) -> str:
    if as_json:
        import json

        document = {
            "madang_version": VERSION,
            "terraform_version": OPENTOFU_LEVEL,
            "platform": PLATFORM,
            "provider_selections": providers,
        }
        return json.dumps(document, indent=2)
    return "\n".join(
        [
            f"madang v{VERSION}",
            f"on {PLATFORM}",
            f"for the language of OpenTofu v{OPENTOFU_LEVEL} and Terraform v{TERRAFORM_LEVEL}",
            *(f"+ provider {source} v{version}" for source, version in providers.items()),
        ]
    )
