"""`check`: it gathers the exact findings and the learnt ones, and ranks those that may be shown."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from os import PathLike

from ontograft.checking import exact
from ontograft.checking.clashes import disjoint_parents
from ontograft.checking.edges import score_edges
from ontograft.checking.features import EdgeFeatures
from ontograft.checking.learnt import LearntFindings
from ontograft.checking.logic import Disjointness, Inference, infer
from ontograft.checking.ranker import CorrectionModels
from ontograft.checking.rejections import Rejections
from ontograft.checking.results import (
    DEFINITION_MISMATCH,
    DISJOINT_PARENTS,
    DUPLICATE,
    EXTRA_PARENT,
    FINDING_KINDS,
    LEARNT,
    LOGICAL,
    WRONG_PARENT,
    Finding,
    Findings,
)
from ontograft.core.scope import Scope, is_own
from ontograft.encoding import Encoder
from ontograft.errors import LimitError, OptionError, option
from ontograft.hierarchy.indexed_ontology import IndexedOntology, base_encoder, trained_on
from ontograft.ontology import Ontology
from ontograft.ontology.ids import OBO, prefix_of
from ontograft.runtime.files import FilePath

logger = logging.getLogger(__name__)

MIN_TERMS = 30
# Unless a number of findings is asked for, these limits apply. A model's finding must be surer
# if it would lose an ancestor.
MAX_FINDINGS = 100
MIN_ADDITION_CONFIDENCE = 0.04
MIN_REMOVAL_CONFIDENCE = 0.1


def check(
    ontology: Ontology,
    model: Encoder | FilePath | None = None,
    *,
    k: int | None = None,
    only: Sequence[str] = (),
    prefixes: Sequence[str] = (),
    decisions: FilePath | Sequence[FilePath] = (),
    seed: int = 0,
) -> Findings:
    """Rank an ontology's wrong, missing, redundant and disjoint parents, and its duplicates.

    Args:
        ontology: The one to check. With fewer than 30 terms that have a parent, only its logic
            and its duplicates are checked.
        model: An encoder, or the id or folder of one.
        k: How many findings to give, however unlikely. By default, up to 100 that are worth a look.
        only: The kinds of finding to give, each by its name or its first word; by default, all.
        prefixes: Check only the terms whose ids have one of these prefixes. By default, an OBO
            ontology's own prefix, or else every term.
        decisions: Marked sheets or files of decisions, whose rejected findings are left out. So
            are those in NAME.decisions.sqlite in the current folder.
        seed: Seeds the wrong parents that are planted to learn from.

    Returns:
        The likeliest faults, each with its evidence and its fix.

    Raises:
        LimitError: Too few terms have a parent, and the other checks find nothing.
        OptionError: `k` is below 1, or a kind is unknown.
        InputError: One of `decisions` is neither a sheet of findings nor a file of decisions.

    Example:
        >>> from ontograft import example
        >>> len(check(Ontology.load(example.ONTOLOGY), k=3))
        3
    """
    if k is not None and k < 1:
        raise OptionError(f"{option('k')} must be at least 1, not {k}")
    kinds = _named_kinds([only] if isinstance(only, str) else only)
    scope = Scope(ontology, [prefixes] if isinstance(prefixes, str) else prefixes)
    files = [decisions] if isinstance(decisions, str | PathLike) else decisions
    rejections = Rejections.load(ontology, files)
    return find_faults(
        scope, Encoder.load(model, ontology.language), rejections, k=k, kinds=kinds, seed=seed
    )


def find_faults(
    scope: Scope,
    encoder: Encoder,
    rejections: Rejections,
    *,
    k: int | None = None,
    kinds: Collection[str] = FINDING_KINDS,
    seed: int = 0,
) -> Findings:
    """`check`, once its arguments are read."""
    if trained_on(encoder):
        logger.warning("the model has learnt the very edges to check, so its base model is used")
        encoder = base_encoder(encoder)
    ontology, inference = scope.ontology, infer(scope.ontology)
    checked = Scope(ontology, scope.prefixes or _home_prefixes(ontology))
    count = sum(bool(term.parents) for term in ontology.terms.values())
    learnt = None
    if count >= MIN_TERMS and not {*LEARNT, DISJOINT_PARENTS}.isdisjoint(kinds):
        indexed = IndexedOntology(inference.ontology, encoder, seed)
        features = EdgeFeatures(indexed, score_edges(indexed))
        stated, new = features.stated_edges(), features.new_edges()
        probabilities = CorrectionModels.shipped(stated, new).predict(stated, new)
        disjointness = Disjointness(inference.ontology)
        learnt = LearntFindings(ontology, disjointness, features, stated, new, probabilities)
    found = [f for f in all_findings(checked, inference, encoder, learnt) if f.kind in kinds]
    if count < MIN_TERMS and not set(LEARNT).isdisjoint(kinds):
        cause = f"check learns from terms that have a parent; it needs {MIN_TERMS}, and has {count}"
        if not found:
            raise LimitError(cause)
        logger.warning("%s, so only the logic and duplicates are checked", cause)
    return Findings(ontology, _first(found, rejections, k), scope.prefixes)


def _first(found: Iterable[Finding], rejections: Rejections, k: int | None) -> list[Finding]:
    """The findings to show. Messages tell of those that are left out."""
    ranked = rank(found if k else filter(_is_worth_a_look, found))
    shown = [finding for finding in ranked if finding not in rejections]
    if not shown and not k:
        logger.info("found nothing that is worth a look; %s gives unlikely faults too", option("k"))
    k = k or MAX_FINDINGS
    if rejected := sum(finding in rejections for finding in ranked[:k]):
        logger.info("left out, as rejected before: %d", rejected)
    beyond = Counter(f.kind for f in shown[k:] if f.kind in (*LOGICAL, DEFINITION_MISMATCH))
    if beyond:
        counts = ", ".join(f"{kind} ({number})" for kind, number in beyond.most_common())
        logger.info("past the first %d are more of: %s; see %s", k, counts, option("only"))
    return shown[:k]


def _is_worth_a_look(finding: Finding) -> bool:
    if finding.kind in (WRONG_PARENT, EXTRA_PARENT):
        return finding.confidence >= MIN_REMOVAL_CONFIDENCE
    return finding.kind not in LEARNT or finding.confidence >= MIN_ADDITION_CONFIDENCE


def _home_prefixes(ontology: Ontology) -> list[str]:
    """The prefix that an OBO ontology is named after, if it also holds other ontologies' terms.

    A release has its imports merged in. Their edges are stated elsewhere, and such an excerpt is
    so sparse that its terms look misplaced.
    """
    if not ontology.name.startswith(OBO):
        return []
    name = re.split(r"[/.-]", ontology.name.removeprefix(OBO))[0]
    own = [id for id in ontology.terms if is_own(id, [name])]
    if not own or len(own) == len(ontology.terms):
        return []
    prefix = prefix_of(own[0])
    others = len(ontology.terms) - len(own)
    logger.info(
        "only %s terms are checked, and not the %d others; see %s",
        *(prefix, others, option("prefixes")),
    )
    return [prefix]


def all_findings(
    scope: Scope, inference: Inference, encoder: Encoder, learnt: LearntFindings | None
) -> list[Finding]:
    """Every finding on the user's own terms, in no order."""
    found = [
        *disjoint_parents(scope, inference.ontology, learnt),
        *exact.implied_parents(scope.ontology, inference),
        *exact.redundant_parents(scope.ontology),
        *exact.duplicate_terms(scope, inference, encoder),
        *(learnt or ()),
    ]
    return [finding for finding in found if is_own(finding.term.id, scope.prefixes)]


def rank(found: Iterable[Finding]) -> list[Finding]:
    """The findings, the likeliest first, less each that repeats or contradicts a likelier one."""
    ranked: list[Finding] = []
    by_term: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(found, key=lambda f: (-f.confidence, f.term.label, f.proposed.label)):
        term, proposed = finding.term.id, finding.proposed.id
        is_reversal = any(other.proposed.id == term for other in by_term[proposed])
        if not is_reversal and not any(_overlap(finding, other) for other in by_term[term]):
            by_term[term].append(finding)
            ranked.append(finding)
    return ranked


def _overlap(first: Finding, second: Finding) -> bool:
    """Whether two findings on one term make the same change, or one drops what the other keeps."""
    if first.kind == second.kind == DUPLICATE:
        return True
    is_new = first.proposed.id not in first.term.parents
    if is_new and first.proposed.id == second.proposed.id:
        return True
    if first.current and first.current in (second.current, second.proposed):
        return True
    return second.current == first.proposed


def _named_kinds(names: Sequence[str]) -> Collection[str]:
    known = {name: kind for kind in FINDING_KINDS for name in (kind, kind.split()[0])}
    kinds = set()
    for name in (part for text in names for part in text.split(",")):
        if not (kind := known.get(" ".join(re.split(r"[\s_-]+", name.strip().casefold())))):
            choices = ", ".join(FINDING_KINDS)
            raise OptionError(f"{option('only')} takes any of {choices}; not {name!r}")
        kinds.add(kind)
    return kinds or FINDING_KINDS
