"""Reading an ontology's files and, transitively, those that they import."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ontograft.errors import InputError
from ontograft.ontology.document import ColumnChoice, OntologyDocument
from ontograft.ontology.formats import read_content, read_document
from ontograft.ontology.ids import is_address
from ontograft.ontology.merge import merge
from ontograft.ontology.messages import count_warning
from ontograft.ontology.sources import ImportSearch
from ontograft.ontology.vocabulary import BUILT_IN_NAMESPACES
from ontograft.runtime.files import FilePath

_BUILT_IN_ONTOLOGIES = {namespace.rstrip("#") for namespace in BUILT_IN_NAMESPACES}


class GivenFile(NamedTuple):
    """A file that the caller named, or the cached copy of an address.

    Attributes:
        download_note: For an address, where and when the copy is from.
        document: What the copy states, if it had to be read in order to be downloaded.
    """

    path: FilePath
    download_note: str = ""
    document: OntologyDocument | None = None


class LoadedFiles(NamedTuple):
    """The merged document, and how it was read.

    Attributes:
        paths: Every file that was read.
        searches: Every search for an import.
        import_warnings: A warning, if imports are missing.
        has_table: Whether any file is a table.
    """

    document: OntologyDocument
    paths: tuple[Path, ...]
    searches: list[ImportSearch]
    import_warnings: list[str]
    has_table: bool


def given_file(
    source: FilePath, encoding: str | None, columns: ColumnChoice, refresh: bool
) -> GivenFile:
    """The file for a path, or for an address, which is downloaded if need be."""
    if not is_address(source):
        return GivenFile(source)
    from ontograft.ontology.download import fetch_address

    return GivenFile(*fetch_address(str(source), encoding, columns, refresh=refresh))


def load_files(
    files: Sequence[GivenFile], encoding: str | None, columns: ColumnChoice
) -> LoadedFiles:
    """Read and merge some files and their local imports."""
    given = {
        Path(file.path): file.document or read_document(file.path, encoding, columns)
        for file in files
    }
    downloads = {Path(file.path) for file in files if file.download_note}
    imported, missing, searches = _read_imports(given, downloads, encoding)
    _share_own_properties([given, imported], encoding)
    merged = merge(list(given.values()), list(imported.values()))
    warnings = count_warning("import", "not found among local files, and not fetched", missing)
    if not merged.terms and not merged.properties:
        cause = f"read as {merged.format}, it holds no classes or concepts"
        raise InputError(merged.source, "; ".join([cause, *warnings]))
    companions = (path for document in given.values() for path in document.companions)
    paths = tuple(dict.fromkeys([*given, *companions, *imported]))
    has_table = any(document.table for document in (*given.values(), *imported.values()))
    return LoadedFiles(merged, paths, searches, warnings, has_table)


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
) -> tuple[dict[Path, OntologyDocument], set[str], list[ImportSearch]]:
    """The imported files that are on this machine, the IRIs of the others, and the searches.

    A download's imports are never looked for, or its server could choose which files are read.
    """
    imported, missing, searches = {}, set(), []
    seen = {path.resolve() for path in given}
    names = _BUILT_IN_ONTOLOGIES.union(*(document.names for document in given.values()))
    queue = [(path, document, path.parent) for path, document in given.items()]
    for path, document, top_folder in queue:
        for iri in sorted(set(document.imports)):
            if iri in names or iri.rstrip("#") in names:
                continue
            folders = () if path in downloads else (str(top_folder), str(path.parent))
            searches.append(search := ImportSearch.run(iri, folders))
            found = Path(search.path)
            if not search.path or found.resolve() == path.resolve():
                missing.add(iri)
            elif found.resolve() not in seen:
                seen.add(found.resolve())
                imported[found] = read_document(found, encoding)
                names.update(imported[found].names)
                queue.append((found, imported[found], top_folder))
    return imported, missing - names, searches
