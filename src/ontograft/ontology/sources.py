"""The files that an ontology is read from: finding its imports, and telling whether any changed.

An import is found through an XML catalog, as Protégé writes, or by its file name. It is never
fetched: only an address that the caller gives is downloaded.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ontograft.ontology.ids import is_iri
from ontograft.ontology.taxo import TaxoFiles
from ontograft.runtime.cache import file_digest
from ontograft.runtime.files import MAX_BYTES, STANDARD_INPUT, extension, read_bytes

_CATALOG = "catalog-v001.xml"
# The extensions under which an import is looked for, in order.
_IMPORT_EXTENSIONS = (
    "owl",
    "obo",
    "ttl",
    "rdf",
    "ofn",
    "omn",
    "owx",
    "nt",
    "n3",
    "jsonld",
    "rdfs",
    "skos",
    "xml",
)


@dataclass(frozen=True, slots=True)
class ImportSearch:
    """Where an import was looked for, and what was found.

    Attributes:
        path: The file that was found, if any.
        real_path: That file, past any symbolic links.
        content: Its `content_digest`.
    """

    iri: str
    folders: tuple[str, ...]
    path: str = ""
    real_path: str = ""
    content: str = ""

    @classmethod
    def run(cls, iri: str, folders: tuple[str, ...]) -> "ImportSearch":
        """Look for an import now."""
        if found := _find_import(iri, list(map(Path, folders))):
            return cls(iri, folders, str(found), str(found.resolve()), content_digest(found))
        return cls(iri, folders)

    def is_current(self) -> bool:
        """Whether the search would still end in the same way, and in the same content."""
        is_known = bool(self.content or not self.path)
        return is_known and self == self.run(self.iri, self.folders)


def content_digest(path: Path) -> str:
    """The digest of a file; empty for a folder, a pipe, or one of a set that is read together."""
    with suppress(OSError):
        is_file = str(path) != STANDARD_INPUT and path.is_file()
        if is_file and path.stat().st_size <= MAX_BYTES and not TaxoFiles.find(path, None):
            return file_digest(path)
    return ""


def _find_import(iri: str, folders: list[Path]) -> Path | None:
    """The file that a folder's catalog names for the IRI, or else one that is named like it."""
    candidates = (
        path
        for search in (_from_catalog, _similarly_named)
        for folder in folders
        for path in search(iri, folder)
    )
    # os.path, unlike Path, takes a name that is too long for a missing file.
    return next((path for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113


def _from_catalog(iri: str, folder: Path) -> Iterator[Path]:
    """The paths that a folder's catalog gives for an IRI."""
    catalog = folder / _CATALOG
    if not catalog.is_file():
        return
    from ontograft.ontology.xml import parse_xml

    for entry in parse_xml(read_bytes(catalog), str(catalog)).iter("{*}uri", "{*}rewriteURI"):
        start = entry.get("uriStartString")
        if entry.get("name") == iri:
            yield from _local_path(entry.get("uri", ""), folder)
        elif start and iri.startswith(start):
            yield from _local_path(entry.get("rewritePrefix", "") + iri.removeprefix(start), folder)


def _local_path(reference: str, folder: Path) -> Iterator[Path]:
    """The path that a reference names, unless it is on another machine."""
    path = reference.removeprefix("file://localhost").removeprefix("file://").removeprefix("file:")
    if not is_iri(path) and not path.startswith(("//", "\\\\")):
        from urllib.request import url2pathname  # Slow to import, and few files have imports.

        yield folder / url2pathname(path)  # On Windows, /C:/a.owl is C:\a.owl.


def _similarly_named(iri: str, folder: Path) -> Iterator[Path]:
    """For .../cl/imports/go.owl: imports/go.owl, go.owl, and go with the other extensions."""
    parts = [part for part in PurePosixPath(unquote(iri.rstrip("#"))).parts if part != ".."]
    if not parts:
        return
    name = parts[-1]
    if extension(name) in (*_IMPORT_EXTENSIONS, "json"):
        yield from _local_path(iri, folder)
        yield folder.joinpath(*(part.strip("/") for part in parts[-2:]))
        yield folder / name
        name = name.removesuffix(".gz").rpartition(".")[0]
    yield from (folder / f"{name}.{suffix}" for suffix in _IMPORT_EXTENSIONS)
