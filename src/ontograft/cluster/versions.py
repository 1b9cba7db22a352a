"""What must be the same in two processes for one's work to count as the other's."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("distributed", "numpy", "scipy", "openvino", "tokenizers")


@cache
def code_digest() -> str:
    """Changes with the source, since two checkouts may share a version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=lambda file: file.parts)
    source = b"".join(file.read_bytes() for file in files).replace(b"\r", b"")
    return hashlib.sha256(source).hexdigest()[:12]


@cache
def versions() -> dict[str, str]:
    return {
        "ontograft": f"{version('ontograft')} (source {code_digest()})",
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{name: version(name) for name in _LIBRARIES},
    }
