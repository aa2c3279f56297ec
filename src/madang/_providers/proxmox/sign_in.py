"""Signing in with a password: the ticket that it gives, and its renewal."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from madang import sdk

RENEW_AFTER = 1800  # The server takes a ticket for two hours.
Post = Callable[[dict[str, str]], dict[str, Any] | None]  # POST /access/ticket. None if the server says no.


@dataclass(frozen=True, slots=True)
class Ticket:
    cookie: str = field(repr=False)
    csrf_token: str = field(repr=False)
    issued: float  # by the wall clock, which goes on while a laptop sleeps


class PasswordSignIn:
    """Gives the calls of one provider block a valid ticket."""

    def __init__(self, user: str, password: str, one_time_code: str) -> None:
        self.user, self._password, self._code = user, password, one_time_code
        self._ticket: Ticket | None = None
        self._refusal: str | None = None
        self._turn = Lock()

    def ticket(self, post: Post, *, refused: Ticket | None = None) -> Ticket:
        """The present ticket. It is a new one if that is old, or is the one that the server has just `refused`."""
        with self._turn:
            if self._ticket and (self._ticket is refused or time.time() - self._ticket.issued >= RENEW_AFTER):
                # A ticket serves as the password for its successor, with no second factor.
                self._ticket = _ticket_in(post({"username": self.user, "password": self._ticket.cookie}))
            # More tries with what the server has refused would only get the user locked out.
            if not (self._ticket or self._refusal):
                self._ticket = self._sign_in(post)
            if not self._ticket:
                raise sdk.Error("Cannot sign in to Proxmox", self._refusal or "")
            return self._ticket

    def _sign_in(self, post: Post) -> Ticket | None:
        answer = post({"username": self.user, "password": self._password})
        advice = "Check pm_user and pm_password."
        if answer and answer.get("NeedTFA"):
            advice = "The user has a second factor. Set pm_otp or PM_OTP to a new code: each works only once."
            response = self._code if ":" in self._code else f"totp:{self._code}"
            form = {"username": self.user, "tfa-challenge": answer["ticket"], "password": response}
            answer, self._code = post(form) if self._code else None, ""
        self._refusal = None if answer else advice
        return _ticket_in(answer)


def _ticket_in(answer: dict[str, Any] | None) -> Ticket | None:
    return Ticket(answer["ticket"], answer["CSRFPreventionToken"], time.time()) if answer else None
