"""An ontology as its files gave it, kept in the index so that they are parsed only once.

The entry is found by the names and content of the given files, and by the options that they are
read with. It is used only if each search for an import still ends in the same content.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ontograft.errors import option
from ontograft.ontology.document import ColumnChoice
from ontograft.ontology.loading import GivenFile
from ontograft.ontology.model import Collection, Property, Term
from ontograft.ontology.sources import ImportSearch, content_digest
from ontograft.runtime.cache import digest
from ontograft.runtime.files import warn_of_encoding
from ontograft.runtime.index import load_part, save_part

# A smaller ontology is parsed and indexed about as quickly as its index is opened.
MIN_INDEXED_TERMS = 1000


@dataclass
class ParsedOntology:
    """What `Ontology` has from its files, under the same names, and what reading them involved.

    Attributes:
        declared_prefixes: The namespace of each prefix that a file declares.
        encoding_warnings: What was logged while the files were decoded.
    """

    terms: Mapping[str, Term]
    obsolete: Mapping[str, Term]
    properties: dict[str, Property]
    collections: dict[str, Collection]
    declared_prefixes: dict[str, str]
    base: str
    language: str
    skos: bool
    format: str
    name: str
    version: str
    sources: list[str]
    notes: list[str]
    left_out: dict[str, int]
    warnings: list[str]
    encoding_warnings: list[str]
    searches: list[ImportSearch]


class IndexEntry:
    """The place in the index for some files, as they are now, and the options to read them with."""

    def __init__(
        self, files: Sequence[GivenFile], language: str, encoding: str | None, columns: ColumnChoice
    ) -> None:
        self._paths = [Path(file.path) for file in files]
        self._contents = list(map(content_digest, self._paths))
        self._options = language, encoding, asdict(columns)
        # Warnings name the files as they were given, and an option as the caller would write it.
        names = [(str(file.path), bool(file.download_note)) for file in files]
        key = digest(self._contents, self._options, names, option("encoding"))
        self._key = key if all(self._contents) else ""

    def load(self) -> ParsedOntology | None:
        """The stored ontology, unless an import has changed. It logs what reading the files did."""
        parsed = load_part(self._key, ParsedOntology)
        if not parsed or not all(search.is_current() for search in parsed.searches):
            return None
        for warning in parsed.encoding_warnings:
            warn_of_encoding(warning)
        return parsed

    def save(self, parsed: ParsedOntology) -> None:
        save_part(self._key, ParsedOntology, parsed)

    def accepts(self, parsed: ParsedOntology) -> bool:
        """Whether an ontology is worth indexing, and no file changed while it was being read."""
        return (
            bool(self._key)
            and len(parsed.terms) >= MIN_INDEXED_TERMS
            and self._contents == list(map(content_digest, self._paths))
            and all(search.is_current() for search in parsed.searches)
        )

    def index_key(self, parsed: ParsedOntology) -> str:
        """The key of all that is computed from the ontology, whichever folder its files are in."""
        names = [Path(source).name for source in parsed.sources]
        imports = [(search.iri, search.content) for search in parsed.searches]
        return digest(self._contents, self._options, names, imports)
