"""Reaching Cloud Storage: the endpoint, and which of the credentials to use."""

from __future__ import annotations

import base64
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import google.auth
from google.api_core.exceptions import GoogleAPICallError, GoogleAPIError, RetryError
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import AuthorizedSession, Request
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.retry import DEFAULT_RETRY
from google.oauth2.credentials import Credentials as AccessToken
from requests import Session
from urllib3.exceptions import HTTPError

from madang._state.backends.requests_sessions import TIMEOUT, routed
from madang._state.backends.settings import BackendSettings, invalid

_STORAGE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
_PLATFORM_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_KEY_SIZE = 32

# Its warnings are about projects and quotas, and Python prints what no handler takes.
logging.getLogger("google").addHandler(logging.NullHandler())
PATIENCE = {"timeout": TIMEOUT, "retry": DEFAULT_RETRY.with_delay(0.5, 4).with_timeout(15)}


@contextmanager
def translating(given: BackendSettings, place: str) -> Iterator[None]:
    try:
        yield
    except RetryError as problem:
        raise given.client_error(place, problem.cause) from None
    except GoogleAPICallError as problem:
        raise given.client_error(place, f"{_message(problem)} ({problem.code})") from None
    except (
        GoogleAPIError,
        GoogleAuthError,
        DataCorruption,
        InvalidResponse,
        HTTPError,
        OSError,
        ValueError,
    ) as problem:
        raise given.client_error(place, problem) from None


def _message(problem: GoogleAPICallError) -> str:
    """The service's own words, which the client buries among the details of the request."""
    try:
        return str(problem.response.json()["error"]["message"])
    except (AttributeError, LookupError, TypeError, ValueError):
        return str(getattr(problem.response, "text", "") or problem.message)


def storage_client(given: BackendSettings) -> Client:
    environment = given.environment
    universe = given.text("universe_domain") or environment.get("GOOGLE_CLOUD_UNIVERSE_DOMAIN") or "googleapis.com"
    emulator = environment.get("STORAGE_EMULATOR_HOST", "")
    # Terraform and OpenTofu take the address of the JSON API, and this client that of the host.
    endpoint = (given.text("storage_custom_endpoint") or emulator).partition("/storage/v1")[0].rstrip("/")
    if endpoint and "://" not in endpoint:
        endpoint = f"{'http' if emulator else 'https'}://{endpoint}"
    with translating(given, "Google Cloud credentials"):
        session = authorized_session(given, _STORAGE_SCOPE, universe, is_anonymous=bool(emulator))
        options = {"api_endpoint": endpoint or f"https://storage.{universe}", "universe_domain": universe}
        client = Client(None, session.credentials, session, client_options=options)
    # Only to label traces, it would ask about the bucket from another thread, which needs a right that state does not.
    client._bucket_metadata_cache = None
    return client


def authorized_session(
    given: BackendSettings, scope: str, universe: str, *, is_anonymous: bool = False
) -> AuthorizedSession:
    """A session that signs its requests with the credentials that the settings lead to."""
    request = Request(routed(Session(), given.environment))
    credentials = AnonymousCredentials() if is_anonymous else _credentials(given, request, universe, scope)
    is_fixed = isinstance(credentials, AccessToken) and not credentials.refresh_token
    session = AuthorizedSession(credentials, auth_request=request, max_refresh_attempts=0 if is_fixed else 1)
    routed(session, given.environment)
    return session


def _credentials(given: BackendSettings, request: Request, universe: str, scope: str) -> Credentials:
    account = given.text("impersonate_service_account")
    own = _own_credentials(given, request, universe, [_PLATFORM_SCOPE if account else scope])
    if not account:
        return own
    delegates = given.get("impersonate_service_account_delegates") or ()
    chain = [f"projects/-/serviceAccounts/{delegate}" for delegate in delegates]
    return impersonated_credentials.Credentials(own, account, [scope], chain)


def _own_credentials(given: BackendSettings, request: Request, universe: str, scopes: list[str]) -> Credentials:
    if token := given.secret("access_token"):
        return AccessToken(token, universe_domain=universe)
    written = given.text("credentials") or given.variable("GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS")
    credentials: Credentials
    # Its advice is for programmers. Two threads in catch_warnings would silence all warnings for good.
    warnings.filterwarnings("ignore", module=r"google\.auth\._default")
    if written:
        document = _document(given, written)
        # A user's refresh token comes with its scopes, and Google refuses to refresh it for others.
        wanted = None if document.get("type") == "authorized_user" else scopes
        credentials, _ = google.auth.load_credentials_from_dict(document, wanted, request=request)
    else:
        credentials, _ = google.auth.default(scopes, request)
    return credentials


def _document(given: BackendSettings, written: str) -> dict[str, object]:
    """The credentials, from JSON or from the path of a file of it."""
    is_json = written.lstrip().startswith("{")
    try:
        document = json.loads(written if is_json else given.read_bytes(written, "The credentials file"))
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise invalid("credentials must be a JSON object, or the path of a file that holds one.")
    for name in ("private_key", "client_secret", "refresh_token"):
        given.hide(str(document.get(name, "")))
    return document


def encryption_key(given: BackendSettings) -> bytes | None:
    if not (written := given.secret("encryption_key")):
        return None
    if given.text("kms_encryption_key"):
        raise invalid("Set encryption_key or kms_encryption_key, but not both.")
    try:
        key = base64.b64decode(
            given.read_bytes(written, "encryption_key") if os.path.isfile(given.path(written)) else written
        )
    except ValueError:
        key = b""
    if len(key) != _KEY_SIZE:
        raise invalid(f"encryption_key must be {_KEY_SIZE} bytes in base64, or the path of a file that holds that.")
    return key
