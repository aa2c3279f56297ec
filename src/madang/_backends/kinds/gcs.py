"""State in Google Cloud Storage."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._backends.cloud.arguments import Arguments
from madang._backends.cloud.backend import CloudBackend
from madang._backends.context import BackendContext
from madang._backends.extras import needing_extra
from madang._schema.model import AttributeSchema, BlockSchema
from madang._values.types import STRING, ListType

_VARIABLES = {
    "access_token": ("GOOGLE_OAUTH_ACCESS_TOKEN",),
    "encryption_key": ("GOOGLE_ENCRYPTION_KEY",),
    "impersonate_service_account": ("GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"),
    "kms_encryption_key": ("GOOGLE_KMS_ENCRYPTION_KEY",),
    "storage_custom_endpoint": ("GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"),
    "universe_domain": ("GOOGLE_BACKEND_UNIVERSE_DOMAIN",),
}
OPENTOFU_ONLY = ("universe_domain",)
SCHEMA = BlockSchema(
    {
        **{name: AttributeSchema(STRING, optional=True) for name in (*_VARIABLES, "credentials", "prefix")},
        "bucket": AttributeSchema(STRING, required=True),
        "impersonate_service_account_delegates": AttributeSchema(ListType(STRING), optional=True),
    }
)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> CloudBackend:
    with needing_extra("gcs"):
        from madang._backends.cloud.google_state import Objects
    return CloudBackend(Objects(Arguments(settings, _VARIABLES, context)), context)
