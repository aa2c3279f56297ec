"""madang.local/python/proxmox: its settings, which are Telmate's, and its resources."""

import re
from collections.abc import Sequence
from typing import Final

import httpx

from madang import sdk
from madang._base.proxies import proxy_for
from madang._base.trust import tls_context
from madang._providers.proxmox.api import Api, Context
from madang._providers.proxmox.containers.disk import LxcDisk
from madang._providers.proxmox.containers.lxc import Lxc
from madang._providers.proxmox.files.cloud_init_disk import CloudInitDisk
from madang._providers.proxmox.files.images import StorageFile, StorageIso
from madang._providers.proxmox.pool import Pool
from madang._providers.proxmox.review import review
from madang._providers.proxmox.sign_in import PasswordSignIn
from madang._providers.proxmox.template import VmTemplate
from madang._providers.proxmox.vm import VmQemu

__all__ = ["CloudInitDisk", "Lxc", "LxcDisk", "Pool", "Proxmox", "StorageFile", "StorageIso", "VmQemu", "VmTemplate"]

_TOKEN_ID: Final = re.compile(r"[!-~]+@[\w.-]+![\w.-]+", re.ASCII)
_USER: Final = re.compile(r"[^\s:/]+@[A-Za-z][\w.-]+")
_HEADER_NAME: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_TEXT: Final = re.compile(r"[ -~]+")


class Proxmox(sdk.Provider):
    """Proxmox VE 8 and 9, by API token or by password."""

    pm_api_url: str = sdk.field(env="PM_API_URL", description="As in https://HOST:8006/api2/json.")
    pm_api_token_id: str = sdk.field(default="", env="PM_API_TOKEN_ID", description="As in user@pve!name.")
    pm_api_token_secret: str = sdk.field(default="", env="PM_API_TOKEN_SECRET", sensitive=True)
    pm_user: str = sdk.field(default="", env="PM_USER", description="As in user@pve. Used if there is no token.")
    pm_password: str = sdk.field(default="", env="PM_PASS", sensitive=True)
    pm_otp: str = sdk.field(default="", env="PM_OTP", sensitive=True, description="The second factor's code.")
    pm_tls_insecure: bool = sdk.field(default=False, env="PM_TLS_INSECURE")
    pm_timeout: int = sdk.field(default=1200, env="PM_TIMEOUT", description="The seconds that one task may take.")
    pm_parallel: int | None = sdk.field(default=None, description="At most so many clones at once.")
    pm_http_headers: str = sdk.field(default="", env="PM_HTTP_HEADERS", sensitive=True)
    pm_proxy_server: str = sdk.field(default="", env="PM_PROXY", sensitive=True)

    pm_debug: bool = False
    pm_log_enable: bool = False
    pm_log_file: str = ""
    pm_log_levels: dict[str, str] | None = None
    pm_minimum_permission_check: bool = False
    pm_minimum_permission_list: list[str] | None = None
    pm_dangerously_ignore_unknown_attributes: bool = False

    def validate(self, ctx: Context) -> None:
        for name in ("pm_timeout", "pm_parallel"):
            if sdk.known(value := getattr(self, name)) and value is not None and value < 1:
                ctx.error("Invalid argument", f"{name} must be at least 1.", at=name)
        for name in ("pm_debug", "pm_log_enable"):
            if sdk.known(value := getattr(self, name)) and value:
                ctx.warn("Setting has no effect", f"This provider keeps no log of its own. Remove {name}.", at=name)

    def connect(self, ctx: Context) -> Api:
        url = _url("pm_api_url", self.pm_api_url)
        path = url.path.rstrip("/").removesuffix("/api2/json") + "/api2/json"
        proxy = self.pm_proxy_server and str(_url("pm_proxy_server", self.pm_proxy_server))
        sign_in = self._sign_in()
        return Api(
            url.copy_with(path=path, userinfo=b"", query=None, fragment=None),
            self._headers() | ({} if sign_in else self._authorization()),
            sign_in=sign_in,
            verify=False if self.pm_tls_insecure else tls_context(ctx.environment),
            proxy=proxy or proxy_for(url.scheme, url.host, url.port, ctx.environment),
            timeout=self.pm_timeout,
            parallel=self.pm_parallel,
        )

    def _sign_in(self) -> PasswordSignIn | None:
        """None if there is a token."""
        if self.pm_api_token_id.strip() and self.pm_api_token_secret.strip():
            return None
        if not (self.pm_user.strip() and self.pm_password):
            advice = (
                "Set pm_api_token_id and pm_api_token_secret (PM_API_TOKEN_ID and PM_API_TOKEN_SECRET), "
                "or pm_user and pm_password (PM_USER and PM_PASS)."
            )
            raise sdk.Error("API token or password needed", advice)
        if not _USER.fullmatch(user := self.pm_user.strip()):
            raise sdk.Error("Invalid argument", "pm_user must name its realm, as in root@pam or admin@pve.")
        return PasswordSignIn(user, self.pm_password, self.pm_otp.strip())

    def _authorization(self) -> dict[str, str]:
        """The token's header. No error quotes a value, since the secret may be in the wrong setting."""
        token, secret = self.pm_api_token_id.strip(), self.pm_api_token_secret.strip()
        if not _TOKEN_ID.fullmatch(token):
            raise sdk.Error("Invalid argument", "pm_api_token_id must be like user@pve!name.")
        if not _HEADER_TEXT.fullmatch(secret):
            raise sdk.Error("Invalid argument", "pm_api_token_secret holds a line break or a character beyond ASCII.")
        return {"Authorization": f"PVEAPIToken={token}={secret}"}

    def _headers(self) -> dict[str, str]:
        words = [word.strip() for word in self.pm_http_headers.split(",") if self.pm_http_headers]
        names, values = words[::2], words[1::2]
        if len(words) % 2 or not all([*map(_HEADER_NAME.fullmatch, names), *map(_HEADER_TEXT.fullmatch, values)]):
            raise sdk.Error("Invalid argument", "pm_http_headers must be like NAME,VALUE,NAME,VALUE.")
        return dict(zip(names, values, strict=True))

    def disconnect(self, connection: Api) -> None:
        connection.close()

    def review(self, ctx: Context, changes: Sequence[sdk.Change]) -> None:
        review(ctx, changes)


def _url(name: str, text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise sdk.Error("Invalid argument", f"{name} must be an address like https://HOST:PORT.")
    return url
