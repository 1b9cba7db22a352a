"""Where derived data is kept. Anything there may be deleted, and is then rebuilt."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder in the cache, which `ONTOGRAFT_CACHE` moves."""
    folder = Path(os.environ.get("ONTOGRAFT_CACHE") or user_cache_path("ontograft")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
