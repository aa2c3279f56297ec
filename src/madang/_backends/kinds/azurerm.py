"""State in Azure Blob Storage."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._backends.cloud.arguments import Arguments
from madang._backends.cloud.backend import CloudBackend
from madang._backends.context import BackendContext
from madang._backends.extras import needing_extra
from madang._schema.model import AttributeSchema, BlockSchema
from madang._values.types import BOOL, NUMBER, STRING

_FLAGS = (
    "lookup_blob_endpoint",
    "snapshot",
    "use_aks_workload_identity",
    "use_azuread_auth",
    "use_cli",
    "use_msi",
    "use_oidc",
)
_TEXTS = (
    "access_key",
    "ado_pipeline_service_connection_id",
    "client_certificate",
    "client_certificate_password",
    "client_certificate_path",
    "client_id",
    "client_id_file_path",
    "client_secret",
    "client_secret_file_path",
    "environment",
    "metadata_host",
    "msi_endpoint",
    "oidc_request_token",
    "oidc_request_url",
    "oidc_token",
    "oidc_token_file_path",
    "sas_token",
    "subscription_id",
    "tenant_id",
)
_VARIABLES: dict[str, tuple[str, ...]] = {
    **{name: (f"ARM_{name.upper()}",) for name in (*_FLAGS, *_TEXTS, "timeout_seconds")},
    "ado_pipeline_service_connection_id": (
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    ),
    "lookup_blob_endpoint": ("ARM_USE_DNS_ZONE_ENDPOINT",),
    "metadata_host": ("ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"),
    "oidc_request_token": ("ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"),
    "oidc_request_url": ("ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"),
    "use_azuread_auth": ("ARM_USE_AZUREAD",),
}
TERRAFORM_ONLY = ("ado_pipeline_service_connection_id", "lookup_blob_endpoint")
OPENTOFU_ONLY = ("timeout_seconds",)
SCHEMA = BlockSchema(
    {
        **{name: AttributeSchema(STRING, required=True) for name in ("container_name", "key", "storage_account_name")},
        **{name: AttributeSchema(STRING, optional=True) for name in (*_TEXTS, "resource_group_name")},
        **{name: AttributeSchema(BOOL, optional=True) for name in _FLAGS},
        "endpoint": AttributeSchema(STRING, optional=True, deprecated=True),  # It has no effect in OpenTofu either.
        "timeout_seconds": AttributeSchema(NUMBER, optional=True),
    }
)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> CloudBackend:
    with needing_extra("azurerm"):
        from madang._backends.cloud.azure_state import Blobs
    return CloudBackend(Blobs(Arguments(settings, _VARIABLES, context)), context)
