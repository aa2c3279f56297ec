"""Who is asking, and what they may do."""

import threading

from tests.support.proxmox.failures import Failure

TOKEN_ID = "madang@pve!test"
TOKEN_SECRET = "5ec2e7aa-0000-4000-8000-simulated000"
TICKET_SECONDS = 2 * 3600  # pve-access-control, AccessControl.pm: ticket_lifetime

# As docs/proxmox.md lists them. The agent's is added by version.
PRIVILEGES = frozenset(
    {"VM.Audit", "VM.Allocate", "VM.Clone", "VM.PowerMgmt", "Datastore.AllocateSpace", "SDN.Use"}
    | {f"VM.Config.{kind}" for kind in ("CPU", "Memory", "Disk", "CDROM", "Network", "HWType", "Options", "Cloudinit")}
)
OPTIONAL_PRIVILEGES = frozenset(
    {"VM.Migrate", "Pool.Allocate", "Pool.Audit", "Mapping.Use", "Sys.Modify", "Sys.Audit", "Sys.Console"}
    | {"Datastore.AllocateTemplate", "Datastore.Allocate", "Sys.AccessNetwork"}
)


class Users:
    """One token, and users with passwords. All but root@pam have the same privileges, on every path."""

    def __init__(self, version):
        self.privileges = {*PRIVILEGES, *OPTIONAL_PRIVILEGES, "VM.GuestAgent.Audit" if version >= 9 else "VM.Monitor"}
        self.passwords = {}  # by user
        self.one_time_codes = {}  # for each user with a second factor, the codes that are still good
        self.clock = 0  # The seconds by which tickets age. Only a test moves it on.
        self.tickets, self.csrf_tokens, self.challenges = {}, {}, set()
        self._caller = threading.local()

    def authenticate(self, request, authorization, ticket, csrf_token):
        """pve-manager, HTTPServer.pm: auth_handler."""
        self._caller.name = None
        if authorization == f"PVEAPIToken={TOKEN_ID}={TOKEN_SECRET}":
            self._caller.name = TOKEN_ID
        elif request != "POST /access/ticket":
            if authorization or not (user := self.holder_of(ticket)):
                raise Failure("authentication failure", 401)
            if not request.startswith("GET") and self.csrf_tokens.get(csrf_token) != user:
                raise Failure("Permission denied - invalid csrf token", 401)
            self._caller.name = user

    def holder_of(self, ticket):
        user, issued = self.tickets.get(ticket, (None, 0))
        return user if self.clock - issued < TICKET_SECONDS else None

    @property
    def caller(self):
        return getattr(self._caller, "name", None)

    @property
    def is_root(self):
        return self.caller == "root@pam"

    def may(self, privileges):
        """Each word must be met. In a word, `|` is or, and `+` is and."""
        return self.is_root or all(
            any(set(names.split("+")) <= self.privileges for names in word.split("|")) for word in privileges.split()
        )

    def need(self, privileges, path="/"):
        for word in privileges.split():
            if not self.may(word):
                raise Failure(f"Permission check failed ({path}, {word})", 403)

    def need_root(self, message):
        if not self.is_root:
            raise Failure(message)
