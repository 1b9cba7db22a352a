"""`check`: the edges that the ranker doubts, and the terms that look like duplicates."""

import logging
from collections.abc import Sequence

from ontograft.checking.duplicates import duplicates
from ontograft.checking.edges import suspect_edges
from ontograft.checking.results import DUPLICATE, MISSING_PARENT, WRONG_PARENT, Finding, Findings
from ontograft.core.scope import is_own
from ontograft.encoding import Encoder
from ontograft.errors import LimitError, OptionError, option
from ontograft.hierarchy.indexed_ontology import IndexedOntology, base_encoder, trained_on
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath

logger = logging.getLogger(__name__)

MIN_TERMS = 30


def check(
    ontology: Ontology,
    model: Encoder | FilePath | None = None,
    *,
    k: int = 100,
    prefixes: Sequence[str] = (),
    seed: int = 0,
) -> Findings:
    """Rank an ontology's wrong parents, missing parents and duplicates.

    Args:
        ontology: The one to check. It needs 30 terms that have a parent.
        model: An encoder, or the id or folder of one.
        k: How many findings to give.
        prefixes: Check only the terms whose ids have one of these prefixes.
        seed: Seeds the wrong parents that are planted to learn from.

    Returns:
        The `k` likeliest faults, however unlikely they are, each with its evidence and its fix.

    Raises:
        LimitError: Too few terms have a parent.
        OptionError: `k` is below 1.

    Example:
        >>> from ontograft import example
        >>> len(check(Ontology.load(example.ONTOLOGY), k=3))
        3
    """
    if k < 1:
        raise OptionError(f"{option('k')} must be at least 1, not {k}")
    prefixes = [prefixes] if isinstance(prefixes, str) else prefixes
    encoder = Encoder.load(model, ontology.language)
    if trained_on(encoder):
        logger.warning("the model has learnt the very edges to check, so its base model is used")
        encoder = base_encoder(encoder)
    if (count := sum(bool(term.parents) for term in ontology.terms.values())) < MIN_TERMS:
        raise LimitError(
            f"check learns from terms that have a parent; it needs {MIN_TERMS}, and has {count}"
        )
    indexed = IndexedOntology(ontology, encoder, seed)
    own = {term.id for term in indexed.terms if is_own(term.id, prefixes)}
    found = [
        Finding(
            edge.term,
            WRONG_PARENT if edge.current else MISSING_PARENT,
            edge.confidence,
            edge.evidence,
            edge.current,
            edge.proposed,
        )
        for edge in suspect_edges(indexed, own, k)
    ]
    for *pair, confidence, reason in duplicates(indexed.terms[1:], encoder):
        # The term that fewer others depend on is the one to give up.
        term, kept = sorted(pair, key=lambda t: (t.id not in own, len(ontology.children(t.id))))
        # A merge moves the term's children, so they must be the user's too.
        if own.issuperset((term.id, *ontology.children(term.id))) and not ontology.relation:
            found.append(Finding(term, DUPLICATE, confidence, reason, None, kept))
    return Findings(ontology, sorted(found, key=lambda finding: -finding.confidence)[:k], prefixes)
