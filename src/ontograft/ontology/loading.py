"""Reading an ontology's files and, transitively, those that they import.

An import is found through an XML catalog, as Protégé writes, or by its file name. It is never
fetched: only an address that the caller gives is downloaded.
"""

import os
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from ontograft.errors import InputError
from ontograft.ontology.document import ColumnChoice, OntologyDocument
from ontograft.ontology.formats import read_content, read_document
from ontograft.ontology.ids import is_address, is_iri
from ontograft.ontology.merge import merge
from ontograft.ontology.messages import count_warning
from ontograft.ontology.vocabulary import BUILT_IN_NAMESPACES
from ontograft.runtime.files import FilePath, extension, read_bytes

_BUILT_IN_ONTOLOGIES = {namespace.rstrip("#") for namespace in BUILT_IN_NAMESPACES}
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


class LoadedFiles(NamedTuple):
    """The merged document, every file that was read, and a warning if imports are missing."""

    document: OntologyDocument
    paths: tuple[Path, ...]
    import_warnings: list[str]


def load_files(
    sources: Sequence[FilePath], encoding: str | None, columns: ColumnChoice, refresh: bool
) -> LoadedFiles:
    """Read and merge some files and their local imports. A text may be an address to download."""
    given, downloads = {}, set()
    for source in sources:
        if is_address(source):
            from ontograft.ontology.download import read_address

            path, document = read_address(str(source), encoding, columns, refresh=refresh)
            given[path] = document
            downloads.add(path)
        else:
            given[Path(source)] = read_document(source, encoding, columns)
    imported, missing = _read_imports(given, downloads, encoding)
    _share_own_properties([given, imported], encoding)
    merged = merge(list(given.values()), list(imported.values()))
    warnings = count_warning("import", "not found among local files, and not fetched", missing)
    if not merged.terms and not merged.properties:
        cause = f"read as {merged.format}, it holds no classes or concepts"
        raise InputError(merged.source, "; ".join([cause, *warnings]))
    companions = (path for document in given.values() for path in document.companions)
    return LoadedFiles(merged, tuple(dict.fromkeys([*given, *companions, *imported])), warnings)


def _share_own_properties(groups: list[dict[Path, OntologyDocument]], encoding: str | None) -> None:
    """Read a file again if it uses properties whose meaning only another file declares."""
    declared = ChainMap(*(one.own_properties for group in groups for one in group.values()))
    for group in groups:
        for path, document in group.items():
            if not document.unknown_properties.isdisjoint(declared) and path.is_file():
                content = read_content(path, encoding)
                if not isinstance(content, OntologyDocument):
                    group[path] = replace(content.document(declared), notes=document.notes)


def _read_imports(
    given: dict[Path, OntologyDocument], downloads: set[Path], encoding: str | None
) -> tuple[dict[Path, OntologyDocument], set[str]]:
    """The imported files that are on this machine, and the IRIs of the others.

    A download's imports are never looked for, or its server could choose which files are read.
    """
    imported, missing = {}, set()
    seen = {path.resolve() for path in given}
    names = _BUILT_IN_ONTOLOGIES.union(*(document.names for document in given.values()))
    queue = [(path, document, path.parent) for path, document in given.items()]
    for path, document, top_folder in queue:
        for iri in sorted(set(document.imports)):
            if iri in names or iri.rstrip("#") in names:
                continue
            found = None if path in downloads else _find_import(iri, [top_folder, path.parent])
            if found is None or found.resolve() == path.resolve():
                missing.add(iri)
            elif found.resolve() not in seen:
                seen.add(found.resolve())
                imported[found] = read_document(found, encoding)
                names.update(imported[found].names)
                queue.append((found, imported[found], top_folder))
    return imported, missing - names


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
