"""Pages. Every value in a template is escaped, and none may be marked as safe."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import Any, Final

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from madang._base.version import VERSION
from madang._server.core.rights import Right
from madang._server.web.guards import Call, OpenCall, WorkspaceCall

_UNITS: Final = (("day", 86400), ("hour", 3600), ("minute", 60))


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _from_now(seconds: float) -> str:
    gap = time.time() - seconds
    for unit, size in _UNITS:
        if count := int(abs(gap) / size + 0.02):
            span = f"{count} {unit}{'s' * (count > 1)}"
            return f"{span} ago" if gap > 0 else f"in {span}"
    return "just now" if gap > 0 else "in a moment"


_TEMPLATES: Final = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"timestamp": timestamp, "from_now": _from_now}
_TEMPLATES.globals |= {"Right": Right, "VERSION": VERSION}


def page(call: Call | WorkspaceCall | OpenCall, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A template sees `me`, `path`, `server_url` and `parts`, and in a workspace `workspace` and `rights`."""
    request: Request = call.request
    common = {
        "me": getattr(request.state, "caller", None),
        "path": request.url.path,
        "server_url": call.server.link(""),
    }
    common["parts"] = _TEMPLATES.get_template("parts.html").make_module(common)
    if isinstance(call, WorkspaceCall):
        common |= {"workspace": call.workspace, "rights": call.rights}
    return HTMLResponse(_TEMPLATES.get_template(template).render(common | values), status)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)
