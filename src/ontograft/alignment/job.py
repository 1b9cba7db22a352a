"""`align`: the equivalences between two ontologies."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike

from ontograft.alignment.decisions import resolve
from ontograft.alignment.embeddings import LazyEncoder
from ontograft.alignment.matcher import EquivalenceMatcher
from ontograft.alignment.nodes import is_nameless
from ontograft.alignment.properties import property_ontologies
from ontograft.alignment.reading import Statement, read_mappings
from ontograft.alignment.references import Background
from ontograft.alignment.results import Alignment
from ontograft.encoding import Encoder
from ontograft.ontology import Ontology
from ontograft.ontology.messages import count_warning, short_list
from ontograft.runtime.files import FilePath

logger = logging.getLogger(__name__)


def align(
    source: Ontology,
    target: Ontology,
    model: FilePath | Encoder | None = None,
    *,
    decisions: FilePath | Iterable[FilePath | Statement] = (),
    background: Ontology | Sequence[Ontology] = (),
    broader: bool = False,
    seed: int = 0,
) -> Alignment:
    """The equivalent classes, and the equivalent properties, of two ontologies.

    Args:
        source: The ontology of the subjects.
        target: The ontology of the objects.
        model: An encoder, or the id or folder of one.
        decisions: Files of SSSOM or marked sheets, or what `read_mappings` gave for them.
            Accepted mappings stay, rejected ones never return, and both teach the ranker.
        background: Further ontologies, which lend their synonyms and cross-references.
        broader: Also give each source class with no equivalent a `skos:broadMatch`.
        seed: Seeds the `Placer` that does so. Equivalences involve no random choice.

    Returns:
        The mappings, with the runners-up to review and the repairs that were made.

    Raises:
        InputError: A file of decisions cannot be read.
        ModelError: The model cannot be found or run.

    Example:
        >>> from ontograft import Term
        >>> shop = Ontology([Term("A:1", "green tea"), Term("A:2", "soap")])
        >>> drinks = Ontology([Term("B:1", "coffee"), Term("B:2", "green tea")])
        >>> [(mapping.subject.id, mapping.object.id) for mapping in align(shop, drinks)]
        [('A:1', 'B:2')]
    """
    verdicts = resolve(_statements(decisions), source, target)
    _warn_of_labels(source, target)
    sides = [source, target]
    for third in map(Background, [background] if isinstance(background, Ontology) else background):
        sides = list(map(third.enrich, sides))
    run = EquivalenceMatcher(source, target, verdicts, LazyEncoder(model))
    threshold = run.match(*sides, classes=True)
    for properties in property_ontologies(source, target):
        run.match(*properties, classes=False)
    mappings = [*verdicts.accepted, *run.mappings]
    if not mappings:
        doubtful = f"; doubtful pairs to review: {len(run.runners_up)}" if run.runners_up else ""
        logger.warning("no mappings: the two ontologies seem to have nothing in common%s", doubtful)
    if broader and target.terms:
        from ontograft.alignment.broader import broad_matches

        mappings += broad_matches(source, target, mappings, verdicts, Encoder.load(model), seed)
    repairs = sorted(run.repairs, key=lambda repair: repair.mapping)
    return Alignment(
        source,
        target,
        sorted(mappings),
        threshold,
        sorted(run.runners_up),
        repairs,
        verdicts.unused,
    )


def _statements(decisions: FilePath | Iterable[FilePath | Statement]) -> Iterable[Statement]:
    for given in [decisions] if isinstance(decisions, str | PathLike) else decisions:
        yield from [given] if isinstance(given, Statement) else read_mappings(given)


def _warn_of_labels(source: Ontology, target: Ontology) -> None:
    languages = []
    for side, ontology in (("source", source), ("target", target)):
        terms = ontology.terms.values()
        nameless = (term.id for term in terms if is_nameless(term) and not term.synonyms)
        for warning in count_warning(f"{side} term", "with no name to match by", nameless):
            logger.warning("%s", warning)
        # A label with no tag is taken to be in the language that was asked for.
        tags = (label.language or ontology.language for term in terms for label in term.labels)
        languages.append({tag.partition("-")[0] for tag in tags})
    if all(languages) and languages[0].isdisjoint(languages[1]):
        logger.warning(
            "the source's labels are in %s and the target's in %s; only a multilingual model "
            "can match them by meaning",
            *map(short_list, languages),
        )
