"""`Ontology`: terms by id, their hierarchy, and look-ups by id, IRI, label or synonym."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, KeysView, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ontograft.errors import OptionError, UnknownTermError
from ontograft.ontology import graph
from ontograft.ontology.build import (
    build_collection,
    build_property,
    build_term,
    has_language,
    own_language,
)
from ontograft.ontology.document import ColumnChoice
from ontograft.ontology.ids import DEFAULT_BASE, Namespaces, local_name, prefix_of
from ontograft.ontology.loading import LoadedFiles, given_file, load_files
from ontograft.ontology.messages import commonest_first, count_warning, short_list
from ontograft.ontology.model import Collection, Property, Term
from ontograft.ontology.parsed import IndexEntry, ParsedOntology
from ontograft.ontology.sources import ImportSearch
from ontograft.runtime.files import FilePath, recorded_encoding_warnings
from ontograft.runtime.index import stored_property, subkey
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.text.names import SameNameIndex
from ontograft.text.tokens import clean_text

if TYPE_CHECKING:
    from pyoxigraph import Quad

    from ontograft.ontology.table_layout import TableLayout
    from ontograft.tables import Table

logger = logging.getLogger(__name__)

_IS_A = {"isa", "subclassof", "rdfssubclassof", "broader", "skosbroader"}
_INDEXED_ATTRIBUTES = (
    *("terms", "obsolete", "properties", "collections", "language", "skos"),
    *("format", "name", "version", "notes", "left_out", "warnings"),
)

# One or more terms, by id or label, each with all that is below it. None is the whole ontology.
Branches = str | Iterable[str] | None


class Ontology:
    """Terms in order of id, whatever the order or format of their file.

    `Ontology.load` reads one from a file. Treat it as immutable: `with_terms` and `following`
    give changed copies.

    Args:
        terms: The terms, live and obsolete.
        properties: The relations and attributes.
        prefixes: The namespace of each prefix. Others follow the OBO convention.
        base: The namespace of ids that are bare names.
        language: The language of the labels.
        skos: Whether the terms are SKOS concepts, and not OWL classes.

    Attributes:
        terms: The live terms by id.
        obsolete: The obsolete terms by id.
        relation: The id of the relation that `parents` follow; None for is-a.
        sources: Every file that was read, imports included.
        format: The format of the first file.
        name: The IRI that the first file gives itself, if any.
        version: The release that the first file says it is, if it does.
        table: The table that it was read from, if any.
        layout: The roles of that table's columns.
        collections: The SKOS collections by id.
        notes: How each table was read, and where each download is from.
        left_out: How many statements of each kind the model has no place for.
        warnings: What loading found that may need attention.
        index_key: Stands for its content in the cache; empty if nothing of it is kept there.

    Raises:
        OptionError: If two terms have one id.

    >>> tea = Ontology([Term("EX:1", "tea"), Term("EX:2", "oolong", parents=("EX:1",))])
    >>> tea.roots, tea.children("EX:1"), tea.find("Oolong").id
    (('EX:1',), ('EX:2',), 'EX:2')
    """

    def __init__(
        self,
        terms: Iterable[Term],
        properties: Iterable[Property] = (),
        *,
        prefixes: Mapping[str, str] | None = None,
        base: str = DEFAULT_BASE,
        language: str = "en",
        skos: bool = False,
    ) -> None:
        self.properties = {p.id: p for p in sorted(properties, key=lambda p: p.id)}
        self.language = language
        self.skos = skos
        self.relation: str | None = None
        self.sources: tuple[Path, ...] = ()
        self.format = ""
        self.encoding: str | None = None
        self.name = ""
        self.version = ""
        self.table: Table | None = None
        self.layout: TableLayout | None = None
        self.collections: dict[str, Collection] = {}
        self.notes: list[str] = []
        self.left_out: dict[str, int] = {}
        self.warnings: list[str] = []
        self.index_key = ""
        self._names = Namespaces(prefixes or {}, base)
        self._is_a_original: Ontology | None = None
        self._set_terms(terms)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *more_paths: FilePath,
        language: str | None = None,
        encoding: str | None = None,
        taxonomy_columns: Mapping[str, str | Sequence[str]] | None = None,
        refresh: bool = False,
    ) -> Ontology:
        """Read a file in any supported format, with its local imports.

        A large one is parsed once, and read from the cache until one of its files changes.

        Args:
            path: An ontology or a taxonomy table. Its content decides its format. A text such as
                "obo:uberon", or a URL, is downloaded once and then read from the cache. Nothing
                else uses the network, and a `Path` is always a file.
            *more_paths: Further files to merge in. Where files disagree, the earlier one wins.
            language: The language of labels and definitions, where there is a choice. By
                default it is English if most terms have it, or else the ontology's own.
            encoding: The code page of files that are neither UTF-8 nor UTF-16.
            taxonomy_columns: For a table, the column of any role, as in {"label": "Title"}. The
                manual's page on ontologies lists the roles. An empty name means no column.
            refresh: Download addresses again, if their ontologies have changed.

        Returns:
            The ontology. Its `notes` and `warnings` are also logged.

        Raises:
            InputError: If a file is unreadable, malformed, past a limit or without terms, or if
                the files give one id to different terms. Also if a download fails.

        >>> from ontograft import example
        >>> Ontology.load(example.ONTOLOGY)
        <Ontology of 294 terms>
        """
        language = (language or "").strip().lower().replace("_", "-")
        named = {
            role: [names] if isinstance(names, str) else list(names)
            for role, names in (taxonomy_columns or {}).items()
        }
        columns = ColumnChoice(named, language or "en")
        with no_garbage_collection(), recorded_encoding_warnings() as encoding_warnings:
            files = [given_file(one, encoding, columns, refresh) for one in (path, *more_paths)]
            downloads = [file.download_note for file in files if file.download_note]
            entry = IndexEntry(files, language, encoding, columns)
            if parsed := entry.load():
                ontology = cls._from_parsed(parsed)
                ontology.index_key = entry.index_key(parsed)
            else:
                loaded = load_files(files, encoding, columns)
                ontology = cls._from_files(loaded, language)
                parsed = ontology._to_parsed(loaded.searches, encoding_warnings)
                if entry.accepts(parsed):
                    ontology.index_key = entry.index_key(parsed)
                    if not loaded.has_table:  # Its rows are kept with it, so it is read each time.
                        entry.save(parsed)
                del loaded
            del files  # So that the collector, once it is back on, need not walk their facts.
        ontology.encoding = encoding
        ontology.notes = downloads + ontology.notes
        for note in ontology.notes:
            logger.info("%s", note)
        for warning in ontology.warnings:
            logger.warning("%s", warning)
        return ontology

    @classmethod
    def _from_files(cls, loaded: LoadedFiles, language: str) -> Ontology:
        document = loaded.document
        language = language or own_language(document.terms)
        ontology = cls(
            (build_term(id, facts, language) for id, facts in document.terms.items()),
            (build_property(id, facts, language) for id, facts in document.properties.items()),
            prefixes=document.prefixes,
            base=document.base,
            language=language,
            skos=document.skos,
        )
        ontology.sources = loaded.paths
        ontology.format = document.format
        ontology.name = next(iter(document.names), "")
        ontology.version = document.version
        ontology.table, ontology.layout = document.table, document.layout
        ontology.collections = {
            id: build_collection(id, facts, language)
            for id, facts in sorted(document.collections.items())
        }
        ontology.notes = document.notes
        ontology.left_out = commonest_first(document.left_out)
        ontology.warnings = document.warnings + _load_warnings(ontology, loaded.import_warnings)
        return ontology

    @classmethod
    def _from_parsed(cls, parsed: ParsedOntology) -> Ontology:
        ontology = cls((), prefixes=parsed.declared_prefixes, base=parsed.base)
        vars(ontology).update({name: getattr(parsed, name) for name in _INDEXED_ATTRIBUTES})
        ontology.sources = tuple(map(Path, parsed.sources))
        return ontology

    def _to_parsed(self, searches: list[ImportSearch], warnings: list[str]) -> ParsedOntology:
        return ParsedOntology(
            **{name: getattr(self, name) for name in _INDEXED_ATTRIBUTES},
            declared_prefixes=self._names.prefixes,
            base=self._names.base,
            sources=list(map(str, self.sources)),
            encoding_warnings=warnings,
            searches=searches,
        )

    def source_quads(self) -> tuple[list[Quad], dict[str, str]]:
        """Every statement and prefix of the first file, read again. It must be RDF or OWL."""
        from ontograft.ontology.formats import read_content
        from ontograft.ontology.rdf import RdfSource

        content = read_content(self.sources[0], self.encoding) if self.sources else None
        if not isinstance(content, RdfSource):
            raise OptionError("the ontology was not read from RDF or OWL")
        return content.quads()

    def __repr__(self) -> str:
        return f"<Ontology of {len(self.terms):,} terms>"

    def children(self, id: str) -> tuple[str, ...]:
        """The ids directly below a term, in order. An unknown id has none."""
        return self._children.get(id, ())

    def ancestors(self, id: str) -> KeysView[str]:
        """The ids above a term, as a set that iterates nearest first. It never holds `id`.

        Args:
            id: The id of a live term.

        Raises:
            KeyError: If there is no such term.

        >>> from ontograft import example
        >>> food = Ontology.load(example.ONTOLOGY)
        >>> [food.terms[id].label for id in food.ancestors(food.find("lemon").id)][:2]
        ['citrus fruit', 'fruit']
        """
        return graph.reachable(id, lambda node: self.terms[node].parents)

    def descendants(self, id: str) -> KeysView[str]:
        """The ids below a term, as a set that iterates nearest first. It never holds `id`."""
        return graph.reachable(id, self.children)

    def branch_roots(self, under: Branches) -> list[str]:
        """The ids of terms that are given by id or label. A collection stands for its members."""
        names = [under] if isinstance(under, str) else under or ()
        return [id for name in names for id in self._term_or_members(name)]

    def _term_or_members(self, name: str) -> list[str]:
        """A collection's name is taken only where no term has exactly that id or label."""
        spellings = {name.strip(), self.id(self.iri(name.strip().strip("<>")))}
        groups = [
            group.id
            for group in self.collections.values()
            if spellings & {group.id, local_name(group.id), *group.notations}
            or _word_key(group.label) == _word_key(name)
        ]
        terms = self._matches(name.strip(), self.terms.values()) if groups else []
        if not groups or any(_word_key(name) in map(_word_key, (t.id, t.label)) for t in terms):
            return [self.find(name).id]
        if len(groups) > 1:
            choices = short_list(groups, limit=8)
            raise UnknownTermError(f"'{name}' names several collections; give one id of {choices}")
        inside = graph.reachable(
            groups[0], lambda id: self.collections[id].members if id in self.collections else ()
        )
        members = [id for id in inside if id in self.terms]
        if not members:
            raise UnknownTermError(f"the collection '{name}' has no live term")
        return members

    def branches(self, under: Branches) -> list[str]:
        """The ids of those terms and of all below them; with none given, every id."""
        inside = (id for top in self.branch_roots(under) for id in (top, *self.descendants(top)))
        return list(dict.fromkeys(inside) or self.terms)

    @stored_property
    def roots(self) -> tuple[str, ...]:
        """The ids of the terms that have no parent."""
        return tuple(id for id, term in self.terms.items() if not term.parents)

    @cached_property
    def cycles(self) -> list[tuple[str, ...]]:
        """The groups of terms that are each other's ancestors."""
        return graph.cycles({id: t.parents for id, t in self.terms.items()}, self._children)

    def iri(self, id: str) -> str:
        """The IRI of any id, new ones too. An unknown prefix follows the OBO convention."""
        return self._names.iri(id)

    def id(self, iri: str) -> str:
        """The id that this ontology writes for an IRI. Any other text is returned as it is."""
        return self._names.id(iri)

    @stored_property
    def prefixes(self) -> dict[str, str]:
        """The namespace of every prefix that is declared, or that a term or property uses."""
        terms = [*self.terms.values(), *self.obsolete.values()]
        ids = chain(
            self.properties,
            (id for term in terms for id in (term.id, *term.outside_parents, *term.replaced_by)),
            (id for term in terms for r in term.restrictions for id in (r.property, r.filler)),
        )
        used = {*self._names.prefixes, *map(prefix_of, ids)} - {""}
        return {prefix: self._names.namespace(prefix) for prefix in sorted(used)}

    def find(self, text: str) -> Term:
        """The live term that a text names.

        Args:
            text: An id, an IRI or a label, in any case. Failing those, a notation or an exact
                synonym will do, and then another spelling of either: "tumours" finds "tumor".

        Raises:
            UnknownTermError: If it names no term, several, or an obsolete one. The message gives
                the choices or the replacement.

        >>> from ontograft import example
        >>> Ontology.load(example.ONTOLOGY).find("Eggplant").label
        'aubergine'
        """
        text = text.strip()
        for id in (text, self.id(self.iri(text.strip("<>")))):
            if id in self.terms:
                return self.terms[id]
        matches = self._matches(text, self.terms.values())
        obsolete = [] if matches else self._matches(text, self.obsolete.values())
        if not matches and not obsolete:
            matches = self._with_same_name(text)
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = short_list((f"{term.id} ({term.label})" for term in matches), limit=8)
            raise UnknownTermError(f"'{text}' names several terms; give one id of {choices}")
        if obsolete:
            old = obsolete[0]
            new = self.replacement(old.id)
            advice = f"; it is replaced by {new.id} ({new.label})" if new else ""
            raise UnknownTermError(f"{old.id} ({old.label}) is obsolete{advice}")
        raise UnknownTermError(f"the ontology has no term with the id or label '{text}'")

    def replacement(self, id: str) -> Term | None:
        """The live term that an obsolete or merged id leads to; for a live id, its own term.

        None if the chain ends nowhere. Of several replacements, the nearest and first is given.
        """

        def successors(old: str) -> Iterable[str]:
            stated = self.obsolete[old].replaced_by if old in self.obsolete else ()
            return (*stated, *self._merged_into.get(old, ()))

        candidates = (id, *graph.reachable(id, successors))
        return next((self.terms[new] for new in candidates if new in self.terms), None)

    def with_terms(self, terms: Iterable[Term]) -> Ontology:
        """A copy with other live terms. Parents that are not among them become outside parents."""
        # A shallow copy, without what was cached for the old terms.
        copy = object.__new__(Ontology)
        copy.__dict__ = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(Ontology, name, None), cached_property)
        }
        copy.warnings = list(self.warnings)
        copy.index_key = ""
        given = list(terms)
        ids = {term.id for term in given}
        copy._set_terms([*given, *(t for t in self.obsolete.values() if t.id not in ids)])
        return copy

    def following(self, relation: str) -> Ontology:
        """A copy whose hierarchy is another relation, such as part-of.

        Args:
            relation: The relation's id, IRI or label. "is-a" leads back to the original.

        Returns:
            An ontology in which a term's `parents` are its "some" links along the relation.

        Raises:
            UnknownTermError: If no terms are linked by that relation, or if the name fits several.

        >>> from ontograft.ontology import Restriction
        >>> peel = Term("EX:2", "peel", restrictions=(Restriction("part_of", "EX:1"),))
        >>> Ontology([Term("EX:1", "lemon"), peel]).following("part-of").children("EX:1")
        ('EX:2',)
        """
        original = self._is_a_original or self
        if _letter_key(relation) in _IS_A:
            return original
        id = original._find_relation(relation)

        def reparented(term: Term) -> Term:
            fillers = (
                r.filler for r in term.restrictions if r.property == id and r.quantifier == "some"
            )
            return replace(term, parents=tuple(fillers), outside_parents=())

        copy = original.with_terms(map(reparented, original.terms.values()))
        copy.relation, copy._is_a_original = id, original
        copy.index_key = subkey(original.index_key, "following", id)
        return copy

    @stored_property
    def relations(self) -> dict[str, int]:
        """How many links between live terms each relation has, the commonest first."""
        counts = Counter(
            r.property
            for term in self.terms.values()
            for r in term.restrictions
            if r.quantifier == "some" and r.filler in self.terms
        )
        return commonest_first(counts)

    def relation_label(self, id: str) -> str:
        """A relation's label or, if it is not declared, the last part of its id."""
        return self.properties[id].label if id in self.properties else local_name(id)

    def relation_name(self, id: str) -> str:
        """A relation as OBO files name it: by its shorthand, such as part_of, or else its id."""
        return (id in self.properties and self.properties[id].shorthand) or id

    def _find_relation(self, text: str) -> str:
        def names(id: str) -> set[str]:
            shorthand = self.properties[id].shorthand if id in self.properties else ""
            spellings = (id, self.iri(id), local_name(id), self.relation_label(id), shorthand)
            return {_letter_key(name).removeprefix("is") for name in spellings if name}

        if text in self.relations:
            return text
        matches = [id for id in self.relations if _letter_key(text).removeprefix("is") in names(id)]
        if len(matches) == 1:
            return matches[0]
        choices = [f"{self.relation_label(id)} ({id})" for id in matches or self.relations]
        if matches:
            raise UnknownTermError(f"'{text}' names several relations: {', '.join(choices)}")
        shown = ", ".join(["is-a", *choices[:15]]) + (", ..." if len(choices) > 15 else "")
        raise UnknownTermError(f"no terms are linked by '{text}'; the relations are {shown}")

    def _matches(self, text: str, terms: Iterable[Term]) -> list[Term]:
        """The terms that match by the strictest test that any of them passes."""
        words, iri = _word_key(text), text.strip("<>")
        for test in (
            lambda term: text in (term.id, term.label, *term.alt_ids),
            lambda term: _word_key(term.label) == words,
            lambda term: text in term.notations,
            lambda term: self.iri(term.id) == iri or _word_key(term.id) == words,
            lambda term: local_name(term.id) == text.removeprefix(":"),
            lambda term: any(
                _word_key(s.text) == words for s in term.synonyms if s.scope == "exact"
            ),
        ):
            if found := list(filter(test, terms)):
                return found
        return []

    def _with_same_name(self, text: str) -> list[Term]:
        """The live terms whose label is the same name as a text, or else an exact synonym."""
        for index in self._name_indexes:
            if ids := set(index.find(text)):
                return [self.terms[id] for id in sorted(ids)]
        return []

    @cached_property
    def _name_indexes(self) -> tuple[SameNameIndex[str], SameNameIndex[str]]:
        terms = self.terms.values()
        synonyms = (
            (s.text, term.id) for term in terms for s in term.synonyms if s.scope == "exact"
        )
        return SameNameIndex((term.label, term.id) for term in terms), SameNameIndex(synonyms)

    def _set_terms(self, terms: Iterable[Term]) -> None:
        ordered = sorted(terms, key=lambda term: term.id)
        live = {term.id: term for term in ordered if not term.obsolete}
        obsolete = {term.id: term for term in ordered if term.obsolete}
        if len({*live, *obsolete}) < len(ordered):
            repeated = (id for id, n in Counter(term.id for term in ordered).items() if n > 1)
            raise OptionError(*count_warning("id", "given to more than one term", repeated))
        for term in ordered:
            parents = term.parents
            # Most terms have one live parent, and need no work.
            plain = len(parents) == 1 and parents[0] in live and parents[0] != term.id
            if term.outside_parents or not plain:
                (obsolete if term.obsolete else live)[term.id] = _partition_parents(term, live)
        self.terms: Mapping[str, Term] = live
        self.obsolete: Mapping[str, Term] = obsolete

    @stored_property
    def _children(self) -> Mapping[str, tuple[str, ...]]:
        children = defaultdict(list)
        for term in self.terms.values():
            for parent in term.parents:
                children[parent].append(term.id)
        return {parent: tuple(ids) for parent, ids in children.items()}

    @stored_property
    def _merged_into(self) -> Mapping[str, tuple[str]]:
        terms = chain(self.obsolete.values(), self.terms.values())
        return {old: (term.id,) for term in terms for old in term.alt_ids}


def _partition_parents(term: Term, live: Mapping[str, Term]) -> Term:
    """A term with its stated parents sorted into live and outside ones, without any self-loop."""
    stated = sorted({*term.parents, *term.outside_parents} - {term.id})
    inside = tuple(id for id in stated if id in live)
    outside = tuple(id for id in stated if id not in live)
    if (inside, outside) == (term.parents, term.outside_parents):
        return term
    return replace(term, parents=inside, outside_parents=outside)


def _load_warnings(ontology: Ontology, import_warnings: list[str]) -> list[str]:
    """A warning for whatever a user might not expect in the loaded terms."""
    terms = ontology.terms.values()
    outside = {parent for term in terms for parent in term.outside_parents}
    obsolete = outside & ontology.obsolete.keys()
    # Missing imports are the usual cause of undeclared parents, so one warning tells of both.
    missing = import_warnings + count_warning(
        "parent", "never declared, so left out", outside - obsolete
    )
    cycles = (f"({short_list(cycle, limit=5)})" for cycle in ontology.cycles)
    unlabelled = (term.id for term in terms if not term.labels)
    foreign = (t.id for t in terms if t.labels and not has_language(t, ontology.language))
    warnings = ["; ".join(missing)] if missing else []
    warnings += count_warning("parent", "obsolete, so left out", obsolete)
    warnings += count_warning("cycle", "in the hierarchy", cycles)
    warnings += count_warning("term", "with no label, named from the id", unlabelled)
    warnings += count_warning("term", f"with no label in '{ontology.language}'", foreign)
    return warnings


def _word_key(text: str) -> str:
    """Text without regard to case, or to what separates its words. A minus sign is no separator."""
    return " ".join(re.split(r"(?:[\s_:]|\b-\b|(?<=\s)-(?=\s))++", clean_text(text).casefold()))


def _letter_key(text: str) -> str:
    """Text without regard to case, or to anything but its letters and digits."""
    return re.sub(r"[\W_]+", "", text.casefold())
