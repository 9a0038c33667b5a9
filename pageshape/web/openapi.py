"""What FastAPI cannot see for itself in /openapi.json: the token, the refusals, and bodies that are files."""

from __future__ import annotations

from typing import Any

from fastapi import Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel

Responses = dict[int | str, dict[str, Any]]


class Problem(BaseModel):
    detail: str


def text_answer(description: str) -> dict[str, Any]:
    return {"description": description, "content": {"text/plain": {"schema": {"type": "string"}}}}


# It only declares the token. `Guard` checks it, for every route.
TOKEN = Security(HTTPBearer(auto_error=False, description="The secret given to `pageshape serve --token`."))
REFUSALS: Responses = {
    401: text_answer("The server has a token, and this request lacks it."),
    403: text_answer("The request comes from another site, or would change a read-only server."),
}
PROBLEMS: Responses = {
    400: {"model": Problem, "description": "It cannot be done, and `detail` says why."},
    404: {"model": Problem, "description": "No such page, site, template, selector or event is stored."},
}


def file_body(*media_types: str) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that streams its body."""
    content = {name: {"schema": {"type": "string", "format": "binary"}} for name in media_types}
    return {"requestBody": {"required": True, "content": content}}
