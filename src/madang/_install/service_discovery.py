"""Finding a host's registry services by the discovery protocol, and asking them with its token."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from urllib.parse import urljoin, urlsplit

from madang._base.diagnostics import failure
from madang._base.records import dataclass, field
from madang._install.cli_config import CliConfig
from madang._install.credentials import token_authorization
from madang._install.urls import canonical_host, redact
from madang._install.web import Reply, Web


@dataclass(frozen=True, slots=True)
class RegistryService:
    host: str  # whose token it gets
    url: str
    web: Web
    authorization: str | None = field(repr=False)

    def get(self, path: str) -> Reply:
        reply = self.web.get(f"{self.url.rstrip('/')}/{path}", self.authorization)
        if reply.status in (401, 403):
            cause = "did not accept the token" if self.authorization else "asks for a token"
            variable = "TF_TOKEN_" + self.host.replace("-", "__").replace(".", "_")
            advice = f"Run `madang login {self.host}`" + ("." if ":" in self.host else f" or set {variable}.")
            raise failure("Access denied", f"{self.host} {cause} (status {reply.status}). {advice}")
        return reply


class ServiceDiscovery:
    def __init__(self, environment: Mapping[str, str], config: CliConfig) -> None:
        self.environment = environment
        self.config = config
        self.web = Web(environment, config)
        self._lock = threading.Lock()
        self._offered: dict[str, dict[str, str]] = {}
        self._authorizations: dict[str, str | None] = {}

    def close(self) -> None:
        self.web.close()

    def offers(self, host: str, name: str) -> bool:
        with self._lock:
            if host not in self._offered:
                self._offered[host] = self._discover(host)
            return name in self._offered[host]

    def find(self, host: str, name: str) -> RegistryService:
        """A host's service of that name, such as "providers.v1" or "modules.v1"."""
        if not self.offers(host, name):
            detail = f"{host} does not offer the service {name}. Check the host in the source address."
            raise failure("Not a registry", detail)
        with self._lock:
            url = self._offered[host][name]
            # Only the user can choose to send a token in the clear.
            private = url.startswith("https:") or host in self.config.hosts
            return RegistryService(host, url, self.web, self._authorization(host) if private else None)

    def mirror(self, url: str) -> RegistryService:
        try:
            host = urlsplit(url).netloc.rpartition("@")[2] if url.startswith("https://") else ""
        except ValueError:
            host = ""
        if not host:
            raise failure("Invalid network mirror", f'"{redact(url)}" must be an https:// address.')
        with self._lock:
            return RegistryService(canonical_host(host), url, self.web, self._authorization(canonical_host(host)))

    def _authorization(self, host: str) -> str | None:
        if host not in self._authorizations:
            self._authorizations[host] = token_authorization(host, self.config, self.environment)
        return self._authorizations[host]

    def _discover(self, host: str) -> dict[str, str]:
        base = f"https://{host}/.well-known/"
        if host in self.config.hosts:
            given = self.config.hosts[host]
            return {name: url if "://" in url else urljoin(base, url) for name, url in given.items()}
        reply = RegistryService(host, base, self.web, self._authorization(host)).get("terraform.json")
        if reply.status == 404:
            return {}
        with reply.document() as offered:
            return {name: reply.resolve(url) for name, url in offered.items() if isinstance(url, str)}
