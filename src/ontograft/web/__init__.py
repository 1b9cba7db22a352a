"""The review page and the HTTP API: routes and pages only."""

from importlib.util import find_spec

from ontograft.errors import MissingExtraError

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise MissingExtraError("serve", "the server")

from ontograft.web.app import create_app

__all__ = ["create_app"]
