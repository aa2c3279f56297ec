"""State in a Kubernetes secret."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._backends.cloud.arguments import Arguments
from madang._backends.cloud.backend import CloudBackend
from madang._backends.context import BackendContext
from madang._backends.extras import needing_extra
from madang._schema.model import AttributeSchema, BlockSchema, NestedSchema, Nesting
from madang._values.types import BOOL, STRING, ListType, MapType

_VARIABLES = {
    "client_certificate": ("KUBE_CLIENT_CERT_DATA",),
    "client_key": ("KUBE_CLIENT_KEY_DATA",),
    "cluster_ca_certificate": ("KUBE_CLUSTER_CA_CERT_DATA",),
    "config_context": ("KUBE_CTX",),
    "config_context_auth_info": ("KUBE_CTX_AUTH_INFO",),
    "config_context_cluster": ("KUBE_CTX_CLUSTER",),
    "config_path": ("KUBE_CONFIG_PATH",),
    "host": ("KUBE_HOST",),
    "in_cluster_config": ("KUBE_IN_CLUSTER_CONFIG",),
    "insecure": ("KUBE_INSECURE",),
    "namespace": ("KUBE_NAMESPACE",),
    "password": ("KUBE_PASSWORD",),
    "proxy_url": ("KUBE_PROXY_URL",),
    "token": ("KUBE_TOKEN",),
    "username": ("KUBE_USER",),
}
# OpenTofu accepts load_config_file and pays it no heed. To heed it could lead to another cluster.
_FLAGS = ("in_cluster_config", "insecure", "load_config_file")
_EXEC = BlockSchema(
    {
        "api_version": AttributeSchema(STRING, required=True),
        "args": AttributeSchema(ListType(STRING), optional=True),
        "command": AttributeSchema(STRING, required=True),
        "env": AttributeSchema(MapType(STRING), optional=True),
    }
)
TERRAFORM_ONLY = ("proxy_url",)
SINGLE_IN_TERRAFORM = ("exec",)
SCHEMA = BlockSchema(
    {
        **{name: AttributeSchema(STRING, optional=True) for name in _VARIABLES},
        **{name: AttributeSchema(BOOL, optional=True) for name in _FLAGS},
        "config_paths": AttributeSchema(ListType(STRING), optional=True),
        "labels": AttributeSchema(MapType(STRING), optional=True),
        "secret_suffix": AttributeSchema(STRING, required=True),
    },
    {"exec": NestedSchema(_EXEC, Nesting.LIST, max_items=1)},
)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> CloudBackend:
    with needing_extra("kubernetes"):
        from madang._backends.cloud.kubernetes_state import Secrets
    return CloudBackend(Secrets(Arguments(settings, _VARIABLES, context)), context)
