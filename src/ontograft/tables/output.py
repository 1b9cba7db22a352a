"""Sending a result to a file or to standard output."""

import sys

from ontograft.files import FilePath, write_bytes


def write_output(path: FilePath | None, data: bytes) -> None:
    """Write to a file atomically, or to standard output if `path` is None or "-"."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        write_bytes(path, data)
