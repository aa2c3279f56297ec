"""An infrastructure-as-code engine for Terraform and OpenTofu configurations.

Only the names in `__all__` are public. Every module that starts with an underscore is private.
"""

from madang._version import VERSION as __version__

__all__ = ["__version__"]
