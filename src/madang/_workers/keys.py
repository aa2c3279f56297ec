"""The key that a team's clients and workers share. Whatever passes between them is encrypted and signed with it."""

from __future__ import annotations

import hmac
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.user_folders import user_folder

KEY_VARIABLE: Final = "MADANG_WORKER_KEY"
_MAGIC: Final = b"madang sealed 1\n"
_ID_BYTES, _SALT_BYTES = 4, 32
_NONCE: Final = bytes(12)  # Each message has a key of its own, so no count of messages wears the shared one out.


class WrongKey(DiagnosticError):
    """The data was sealed with another key."""


class SharedKey:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.id = self._derive(b"id").hex()[: 2 * _ID_BYTES]  # tells keys apart, and is no secret

    def _derive(self, purpose: bytes) -> bytes:
        return hmac.digest(self._secret, purpose, "sha256")

    def digest(self, data: bytes) -> str:
        """A digest that tells nothing of the data to those without the key."""
        return hmac.digest(self._derive(b"digest"), data, "sha256").hex()[:40]

    def seal(self, data: bytes, name: str) -> bytes:
        """Encrypt and sign data, which then opens only under the same name."""
        head = _MAGIC + bytes.fromhex(self.id) + os.urandom(_SALT_BYTES)
        return head + AESGCM(self._derive(head)).encrypt(_NONCE, data, name.encode())

    def open(self, sealed: bytes, name: str) -> bytes:
        size = len(_MAGIC) + _ID_BYTES + _SALT_BYTES
        head, key_id = sealed[:size], sealed[len(_MAGIC) : len(_MAGIC) + _ID_BYTES].hex()
        if not sealed.startswith(_MAGIC):
            raise failure("Unsigned data refused", f"{name} was not written by this version of madang, with a key.")
        if key_id != self.id and len(head) == size:
            detail = f"{name} was written with the key {key_id}, and this is the key {self.id}."
            raise WrongKey(*failure("Wrong key", detail).diagnostics)
        try:
            return AESGCM(self._derive(head)).decrypt(_NONCE, sealed[size:], name.encode())
        except InvalidTag:
            raise failure("Damaged data refused", f"{name} has been changed since it was written.") from None


def load_key(file: Path | None, environment: Mapping[str, str], say: Callable[[str], None]) -> SharedKey:
    """The key in the file, or else in the environment, or else the user's own, which is made on first use."""
    if file is None and (text := environment.get(KEY_VARIABLE)):
        return parse_key(text, KEY_VARIABLE)
    if file is None:
        home = user_folder(environment, "XDG_CONFIG_HOME", ".config")
        if not (file := home / "worker.key").exists() and create_key(file):
            say(f"Made the key {file}. Clients and workers on other machines need a copy of it.")
    try:
        return parse_key(file.read_text(encoding="utf-8-sig", errors="replace"), str(file))
    except OSError as problem:
        raise failure("Cannot read the key", f"{file}: {problem.strerror}.") from None


def create_key(file: Path) -> bool:
    """Write a new key, unless another process has just done so."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
            stream.write(os.urandom(32).hex() + "\n")
        os.link(draft, file)
    except FileExistsError:
        return False
    except OSError as problem:
        raise failure("Cannot make a key", f"{file}: {problem.strerror}. Name one with --key-file.") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return True


def parse_key(text: str, origin: str) -> SharedKey:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        detail = f'{origin} must hold just 64 hexadecimal digits, in ASCII or UTF-8, as from "openssl rand -hex 32".'
        raise failure("Invalid key", detail)
    return SharedKey(bytes.fromhex(text.strip()))
