"""Sending a result to a file or to standard output."""

import sys
from collections.abc import Iterable

from ontograft.files import FilePath, write_bytes


def write_output(path: FilePath | None, data: bytes | Iterable[bytes]) -> None:
    """Write to a file atomically, or to standard output if `path` is None or "-"."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines([data] if isinstance(data, bytes) else data)
        sys.stdout.buffer.flush()
    else:
        write_bytes(path, data)
