"""What servers have answered, kept in the cache so that a stopped run need not ask again."""

import json
from pathlib import Path
from typing import Any

from ontograft.cache import cache_folder, digest
from ontograft.files import write_bytes

_FORMAT_VERSION = 1


class ReplyCache:
    """JSON values by request, a file each. A damaged file is simply missing."""

    def __init__(self, server: object) -> None:
        self._server = str(server)

    def get(self, request: object) -> Any:
        try:
            return json.loads(self._path(request).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, request: object, value: object) -> None:
        write_bytes(self._path(request), json.dumps(value).encode())

    def _path(self, request: object) -> Path:
        name = digest(self._server, request)
        return cache_folder(f"replies/v{_FORMAT_VERSION}/{name[:2]}") / f"{name[2:]}.json"
