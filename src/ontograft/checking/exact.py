"""The findings that need no fitted model: implied and redundant parents, and duplicates.

A confidence is the chance that curators would make the change, as it is for the learnt findings.
So a fault that is certain but harmless has a low one. These are set directly.
"""

from collections.abc import Iterable, Iterator

from ontograft.checking.duplicates import duplicates
from ontograft.checking.logic import Inference, redundant_edges, removable_parents
from ontograft.checking.results import (
    DUPLICATE,
    IMPLIED_PARENT,
    REDUNDANT_PARENT,
    Finding,
)
from ontograft.core.scope import Scope, is_own
from ontograft.encoding import Encoder
from ontograft.hierarchy.graph import number_terms
from ontograft.ontology import Expression, Ontology, Term

EQUIVALENT_CONFIDENCE = 0.1
IMPLIED_CONFIDENCE = 0.08
REDUNDANT_CONFIDENCE = 0.04
# Curators merge about this share of the pairs that are taken to be one term.
MERGED_SHARE = 0.1
# An ontology that lacks more implied edges than this, for each term, leaves them to a reasoner.
_USUAL_IMPLIED = 0.005
_FEW_IMPLIED = 5


def implied_parents(ontology: Ontology, inference: Inference) -> Iterator[Finding]:
    """The parents that logical definitions entail, and that the ontology does not state."""
    usual = max(_USUAL_IMPLIED * len(ontology.terms), _FEW_IMPLIED)
    confidence = IMPLIED_CONFIDENCE * usual / max(len(inference.implied), usual)
    for edge, expression in inference.implied.items():
        term, parent = ontology.terms[edge.child], ontology.terms[edge.parent]
        evidence = f"it meets that term's logical definition: {_in_words(expression, ontology)}"
        yield Finding(term, IMPLIED_PARENT, confidence, evidence, None, parent)


def _in_words(expression: Expression, ontology: Ontology) -> str:
    def name(id: str) -> str:
        return f'"{ontology.terms[id].label}"' if id in ontology.terms else id

    parts = [name(id) for id in expression.classes]
    for restriction in expression.restrictions:
        quantifier = "some" if restriction.quantifier == "some" else "only"
        relation = ontology.relation_label(restriction.property)
        parts.append(f"{relation} {quantifier} {name(restriction.filler)}")
    return f" {expression.operator} ".join(parts)


def redundant_parents(ontology: Ontology) -> Iterator[Finding]:
    """The parents that are also ancestors through another parent."""
    terms = ontology.terms
    for edge, through in redundant_edges(ontology):
        term, current, kept = terms[edge.child], terms[edge.parent], terms[through]
        if current.id in removable_parents(term, ontology):
            evidence = f'it is below "{current.label}" anyway, through "{kept.label}"'
            yield Finding(term, REDUNDANT_PARENT, REDUNDANT_CONFIDENCE, evidence, current, kept)


def duplicate_terms(scope: Scope, inference: Inference, encoder: Encoder) -> Iterator[Finding]:
    """Pairs of terms to merge, by their texts or by their logical definitions."""
    ontology = scope.ontology
    if ontology.relation:
        return
    terms = ontology.terms
    for edge in inference.equivalent:
        pair = terms[edge.child], terms[edge.parent]
        if edge.parent not in pair[0].equivalent_to:
            evidence = "the logical definitions make them equivalent"
            yield from _merge(pair, EQUIVALENT_CONFIDENCE, evidence, scope)
    in_text_order = number_terms(terms.values())[0][1:]
    for first, second, confidence, evidence in duplicates(
        in_text_order, encoder, ontology.language
    ):
        yield from _merge((first, second), MERGED_SHARE * confidence, evidence, scope)


def _merge(pair: Iterable[Term], confidence: float, evidence: str, scope: Scope) -> list[Finding]:
    """The term that fewer others depend on is the one to give up. Neither may be free to go."""
    ontology = scope.ontology

    def may_go(term: Term) -> bool:
        """A merge moves the term's children, so those edges must be the user's too."""
        children = [ontology.terms[id] for id in ontology.children(term.id)]
        return (
            not term.imported_parents
            and all(is_own(other.id, scope.prefixes) for other in (term, *children))
            and all(term.id in removable_parents(child, ontology) for child in children)
        )

    term, kept = sorted(pair, key=lambda t: (not may_go(t), len(ontology.children(t.id))))
    return [Finding(term, DUPLICATE, confidence, evidence, None, kept)] if may_go(term) else []
