"""What a caller is told when a request fails: JSON for programs, and a page for people."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Final
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from sqlalchemy.exc import IntegrityError, OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from madang._base.diagnostics import DiagnosticError
from madang._server.core.background import describe
from madang._server.core.errors import Refused
from madang._server.web.guards import OpenCall
from madang._server.web.rendering import go_to, page

_FOR_PROGRAMS: Final = ("/api/", "/state/", "/hooks/", "/.well-known/", "/health", "/metrics")
_EXPECTED: Final = (Refused, DiagnosticError, HTTPException, RequestValidationError, ValidationError, IntegrityError)


def answer_errors(app: FastAPI) -> None:
    for kind in (*_EXPECTED, OperationalError, TimeoutError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


def _answer(request: Request, problem: Exception) -> Response:
    server, path, (status, message) = request.app.state.server, request.url.path, _told(problem)
    if status >= 500:
        server.say(f"Error in {request.method} {getattr(request.scope.get('route'), 'path', '')}: {describe(problem)}")
    headers = {"Retry-After": "1"} if status in (429, 503) else None
    if path.startswith("/api/v2/"):  # as the clients of the cloud block expect it
        return JSONResponse({"errors": [{"status": str(status), "title": message}]}, status, headers)
    if path.startswith(_FOR_PROGRAMS):
        return JSONResponse({"error": message}, status, headers)
    if status == 401:
        back = path + f"?{request.url.query}" * bool(request.url.query)
        return go_to("/sign-in" + (f"?{urlencode({'next': back})}" if request.method == "GET" and back != "/" else ""))
    return page(OpenCall(server, request), "error.html", status, code=status, message=message)


def _told(problem: Exception) -> tuple[int, str]:
    match problem:
        case Refused():
            return problem.status, str(problem)
        case HTTPException():
            return (
                problem.status_code,
                "There is nothing at this address." if problem.status_code == 404 else problem.detail,
            )
        case RequestValidationError() | ValidationError():
            return 422, " ".join(field_errors(problem.errors()))
        case DiagnosticError():
            return 422, describe(problem)
        case IntegrityError():
            return 409, "That name is taken, or someone else has just changed the same thing."
        case ClientDisconnect():
            return 400, "The request was cut short."
        case OperationalError() | TimeoutError():
            return 503, "The server cannot reach its database. Try again."
    return 500, "The server has met a bug, and its log says where."


def field_errors(errors: Iterable[Mapping[str, Any]]) -> Iterable[str]:
    """A sentence for each, which does not quote the value."""
    for item in errors:
        name = ".".join(str(part) for part in item["loc"] if part not in ("body", "query", "path")) or "The request"
        text = item["msg"].removeprefix("Value error, ")
        yield f"{name} is not valid: {text[:1].lower()}{text[1:]}.".encode(errors="replace").decode()
