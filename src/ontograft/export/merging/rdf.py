"""Writing an ontology in RDF or OWL with the changes made: edited, translated or converted.

An edited text is parsed again before it is written, and must hold exactly the expected triples.
"""

import logging
import re
from collections.abc import Iterable, Mapping

from pyoxigraph import BlankNode, Quad, RdfFormat

from ontograft.errors import InputError, OutputError, option
from ontograft.export.changes import Changes, Edge
from ontograft.export.merging import skos
from ontograft.export.merging.axioms import Construct
from ontograft.export.merging.descriptions import TYPE, describe
from ontograft.export.merging.functional import FunctionalText, empty_document
from ontograft.export.merging.owl_text import OwlText
from ontograft.export.merging.owl_xml import OwlXmlText
from ontograft.export.merging.patch import Patch, TripleIndex, make_patch
from ontograft.export.merging.rdf_text import RdfText
from ontograft.export.merging.rdf_xml import RdfXmlText
from ontograft.export.merging.serialising import serialise
from ontograft.export.merging.splicing import LayoutError
from ontograft.export.merging.turtle import NTriplesText, TurtleText
from ontograft.ontology import Ontology
from ontograft.ontology.ids import STANDARD_PREFIXES
from ontograft.runtime.files import FilePath
from ontograft.runtime.saved_text import SavedText
from ontograft.tables import write_output

logger = logging.getLogger(__name__)

_TEXTS: Mapping[str, type[RdfText] | type[OwlText]] = {
    "Turtle": TurtleText,
    "N-Triples": NTriplesText,
    "RDF/XML": RdfXmlText,
    "OWL functional syntax": FunctionalText,
    "OWL/XML": OwlXmlText,
}
_SERIALISED = {
    "Turtle": RdfFormat.TURTLE,
    "N-Triples": RdfFormat.N_TRIPLES,
    "RDF/XML": RdfFormat.RDF_XML,
    "JSON-LD": RdfFormat.JSON_LD,
}
_ANNOTATED_LIST_IN_MANCHESTER = re.compile(
    r"\b(SubPropertyChain|HasKey|Disjoint(?:Classes|Properties|UnionOf)|DifferentIndividuals):"
    r"\s*+Annotations:"
)


def edit(changes: Changes, ontology: Ontology, path: FilePath, syntax: str) -> set[Edge]:
    """Write the ontology's own text with the changes made, and give the edges that were removed."""
    saved = SavedText.read(ontology.sources[0], ontology.encoding)
    try:
        text, patch = _edited(saved.text, changes, ontology, syntax)
    except (LayoutError, InputError, SyntaxError) as error:
        cause = f"its {syntax} is laid out in a way that these changes cannot be spliced into"
        if syntax not in _SERIALISED:
            remedy = f"write a change file with {option('output')}"
            raise OutputError(f"cannot edit {ontology.sources[0]}: {cause}; {remedy}") from error
        logger.warning(
            "%s: %s, so %s is written anew, with every triple but no comments",
            ontology.sources[0],
            cause,
            path,
        )
        return translate(changes, ontology, path, syntax)
    write_output(path, saved.encode(text, path, is_xml=syntax.endswith("XML")))
    return patch.removed_edges


def translate(changes: Changes, ontology: Ontology, path: FilePath, syntax: str) -> set[Edge]:
    """Write the file's triples anew with the changes made, and give the edges that were removed."""
    if ontology.format.startswith("OWL") and (names := _untranslatable_axioms(ontology)):
        raise OutputError(
            f"{option('merged')} would damage the annotated {' and '.join(names)} axioms of "
            f"{ontology.sources[0]} in {syntax}; keep the ontology's own extension, or write a "
            f"change file with {option('output')}"
        )
    quads, prefixes = ontology.source_quads()
    patch = _patch(quads, changes, ontology)
    kept = (quad for quad in dict.fromkeys([*quads, *patch.added]) if quad not in patch.removed)
    write_output(path, serialise(kept, patch.prefixes | prefixes, _SERIALISED[syntax]))
    return patch.removed_edges


def convert(ontology: Ontology, path: FilePath, syntax: str) -> None:
    """Write every term of an ontology that was read from another format."""
    patch = _patch([], Changes.creating(ontology), ontology)
    if syntax in _SERIALISED:
        write_output(path, serialise(patch.added, patch.prefixes, _SERIALISED[syntax]))
        return
    empty = FunctionalText(empty_document(STANDARD_PREFIXES | patch.prefixes), str(path))
    write_output(path, empty.with_statements(describe(patch.added), set()).encode())


def _untranslatable_axioms(ontology: Ontology) -> list[str]:
    """The kinds of annotated axiom with a list, which py-horned-owl maps to RDF wrongly."""
    text = SavedText.read(ontology.sources[0], ontology.encoding).text
    text_class = _TEXTS.get(ontology.format)
    if not (text_class and issubclass(text_class, OwlText)):
        return sorted(set(_ANNOTATED_LIST_IN_MANCHESTER.findall(text)))
    axioms = (each.axiom for each in text_class(text, str(ontology.sources[0])).stated)
    return sorted({axiom.name for axiom in axioms if axiom.annotations and _has_list(axiom)})


def _has_list(axiom: Construct) -> bool:
    first = axiom.parts[0]
    is_chain = isinstance(first, Construct) and first.name == "ObjectPropertyChain"
    is_n_ary = axiom.name.startswith(("Disjoint", "Different")) and len(axiom.parts) > 2
    return is_chain or is_n_ary or axiom.name == "HasKey"


def _patch(quads: Iterable[Quad], changes: Changes, ontology: Ontology) -> Patch:
    index = TripleIndex(quads)
    patch = make_patch(index, changes, ontology)
    if ontology.skos:
        skos.keep_consistent(patch, index, changes, ontology)
    return patch


def _edited(text: str, changes: Changes, ontology: Ontology, syntax: str) -> tuple[str, Patch]:
    if changes == Changes():
        return text, Patch([])

    source = str(ontology.sources[0])
    file = _TEXTS[syntax](text, source)
    patch = _patch(file.quads, changes, ontology)
    expected = _ground([*file.quads, *patch.added]) - patch.removed
    if patch.added:
        terms = set(map(ontology.iri, ontology.terms.keys() | ontology.obsolete.keys()))
        text = file.with_statements(describe(patch.added), terms)
    if patch.removed:
        # Blank nodes get new names in each parse, so what is to go is found again.
        extended = _TEXTS[syntax](text, source) if patch.added else file
        text = extended.without(_patch(extended.quads, changes, ontology).removed)
    differences = _ground(file.triples_in(text, source)) ^ expected
    if isinstance(file, OwlText):  # It declares a new property, but not a term of an import.
        differences = {quad for quad in differences if quad.predicate.value != TYPE}
    if differences:
        raise LayoutError
    return text, patch


def _ground(quads: Iterable[Quad]) -> set[Quad]:
    """The triples with no blank node, which alone are equal in two parses."""
    return {q for q in quads if BlankNode not in (type(q.subject), type(q.object))}
