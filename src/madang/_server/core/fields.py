"""The kinds of text that requests carry, with their limits."""

from __future__ import annotations

import re
from typing import Annotated, Final

import httpx
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MAX_ID: Final = 2**62


class Model(BaseModel):
    """A request's body. A misspelt field is an error, and no error quotes what was sent."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


def fitting(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _web_address(text: str) -> str:
    try:
        url = httpx.URL(text)
        is_valid = not text or (url.scheme in ("http", "https") and bool(url.host) and 0 <= (url.port or 0) <= 0xFFFF)
    except (httpx.InvalidURL, UnicodeError):
        is_valid = False
    if not is_valid:
        raise ValueError("it is a URL that starts with https:// or http://")
    return text


_STORABLE: Final = fitting(r"[^\x00\ud800-\udfff]*", "it holds a character that is no text")
_TRIMMED: Final = AfterValidator(str.strip)

Name = Annotated[
    str, _TRIMMED, fitting(r"[A-Za-z0-9][A-Za-z0-9_-]{0,89}", "it has up to 90 letters, digits, dashes and underscores")
]
UserName = Annotated[
    str,
    _TRIMMED,
    AfterValidator(str.lower),
    fitting(r"[a-z0-9][a-z0-9_.@+-]{0,89}", "it has up to 90 letters, digits and any of _ . @ + -"),
]
Line = Annotated[str, Field(max_length=500), _TRIMMED, _STORABLE, fitting(r"[^\r\n]*", "it is one line")]
Text = Annotated[str, Field(max_length=256 << 10), _STORABLE]
WebAddress = Annotated[str, Field(max_length=2000), _TRIMMED, _STORABLE, AfterValidator(_web_address)]  # or empty
Id = Annotated[int, Field(ge=0, le=MAX_ID)]
