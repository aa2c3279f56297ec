"""JSON:API documents, in which this API's requests and answers come."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, Generic, TypeVar

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from madang._server.core.fields import Line

T = TypeVar("T")
_HEADERS: Final = {
    "TFP-API-Version": "2.6",
    # Without this, the cloud block stores nothing until an apply has ended.
    "X-Terraform-Snapshot-Interval": "1",
}


class Part(BaseModel):
    """A part of a request. Clients send more than this server needs."""

    model_config = ConfigDict(hide_input_in_errors=True, alias_generator=lambda name: name.replace("_", "-"))


class Entry(Part, Generic[T]):
    attributes: T


class One(Part, Generic[T]):
    data: T


class Tag(Part):
    """A plain tag has a name, and a tag binding a key and a value."""

    name: Line = ""
    key: Line = ""
    value: Line = ""

    @property
    def text(self) -> str:
        return self.name or (f"{self.key}={self.value}" if self.value else self.key)


class Tags(Part):
    data: list[Entry[Tag]] = Field(max_length=50, default_factory=list)

    @property
    def texts(self) -> list[str]:
        return [item.attributes.text for item in self.data if item.attributes.text]


def entry(type_: str, id_: str, attributes: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": type_, "id": id_, "attributes": attributes, **more}


def answer(data: Mapping[str, Any], status: int = 200) -> JSONResponse:
    return JSONResponse({"data": data}, status, _HEADERS, "application/vnd.api+json")


def listing(data: list[dict[str, Any]], page: int = 1, pages: int = 1) -> JSONResponse:
    paging = {"current-page": page, "next-page": page + 1 if page < pages else None, "total-pages": pages}
    return JSONResponse({"data": data, "meta": {"pagination": paging}}, 200, _HEADERS, "application/vnd.api+json")
