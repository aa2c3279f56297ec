"""Signing in, and asking what one may do."""

import secrets

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import endpoint


@endpoint(
    "GET /access/permissions",
    r"path=text userid=~[^\s:/]+@[A-Za-z][\w.-]+(![A-Za-z][\w.-]+)?",
    source="pve-access-control, API2/AccessControl.pm: permissions",
)
def permissions(cluster, *, path):
    is_hidden = path.removeprefix("/storage/") in cluster.hidden_storages
    return {path: dict.fromkeys(() if is_hidden else cluster.privileges, 1)}


@endpoint(
    "POST /access/ticket",
    """
    username!=text:..64 password!=text otp,tfa-challenge=text realm=<pve-realm>&text:..32 new-format=bool
    path>privs=text:..64 privs>path=<pve-priv-list>&text:..64
    """,
    source="pve-access-control, API2/AccessControl.pm: create_ticket_do; AccessControl.pm: authenticate_2nd_new_do",
)
def sign_in(cluster, *, username, password, tfa_challenge=None):
    """A ticket that is still valid serves as a password, and then no second factor is asked for."""
    is_challenge = False
    if tfa_challenge:
        code = password.removeprefix("totp:") if password.startswith("totp:") else None
        is_right = tfa_challenge in cluster.challenges and code in cluster.one_time_codes.get(username, ())
        if is_right:
            cluster.one_time_codes[username].remove(code)
    elif not (is_right := cluster.holder_of(password) == username):
        is_right, is_challenge = cluster.passwords.get(username) == password, username in cluster.one_time_codes
    if not is_right:
        raise Failure("authentication failure", 401)
    ticket = f"PVE:{'!tfa!' if is_challenge else username}:{secrets.token_hex(4)}::{secrets.token_hex(8)}+/=="
    token = f"{secrets.token_hex(4)}:{secrets.token_hex(8)}"
    if is_challenge:
        cluster.challenges.add(ticket)
    else:
        cluster.tickets[ticket], cluster.csrf_tokens[token] = (username, cluster.clock), username
    return {"username": username, "ticket": ticket, "CSRFPreventionToken": token} | (
        {"NeedTFA": 1} if is_challenge else {}
    )
