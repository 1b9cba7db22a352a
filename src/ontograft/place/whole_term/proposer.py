"""`TermProposer`, which gives each placed term the proposals that a curator then reviews."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress, islice

from ontograft.core.expressions import TargetFinder
from ontograft.core.requests import DRAFTED_DEFINITION, EQUIVALENT_TO, RELATIONS, RequestReader
from ontograft.decisions import TermProposal
from ontograft.errors import OntograftError
from ontograft.export import Changes
from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.place.results import DUPLICATE, EXISTS, NO_FIT, PLACEABLE, Placement
from ontograft.place.whole_term.dosdp import Bindings, DesignPattern, is_below
from ontograft.place.whole_term.drafts import draft_definition
from ontograft.place.whole_term.link_features import PlacedTerm, SheetLinks
from ontograft.place.whole_term.link_habits import LinkHabits, links_in
from ontograft.place.whole_term.logical_definitions import LABEL, DefinitionTemplates
from ontograft.place.whole_term.relations import choose_links
from ontograft.place.whole_term.wording import NameScanner

logger = logging.getLogger(__name__)

MIN_DEFINITION_CONFIDENCE = 0.6
MIN_DRAFT_CONFIDENCE = 0.5
# That of a logical definition from the one pattern of the user's that a label fits. It is set
# directly, and rival readings share it.
PATTERN_CONFIDENCE = 0.9
_DIGITS = 2
_LIKELY_PARENTS = 3
_MOST_SIBLINGS = 300
_NAMED_EXAMPLES = 2


class TermProposer:
    """Proposes relations and definitions in the manner of one ontology, or by some patterns."""

    def __init__(self, ontology: Ontology, patterns: Sequence[DesignPattern] = ()) -> None:
        self.ontology, self.patterns = ontology, patterns
        self._has_links = any(links_in(term, ontology) for term in ontology.terms.values())
        self._has_definitions = any(term.definition for term in ontology.terms.values())

    @cached_property
    def reader(self) -> RequestReader:
        """Reads requests, and names the ontology's relations."""
        return RequestReader(self.ontology)

    @cached_property
    def scanner(self) -> NameScanner:
        """Finds the names of the ontology's terms."""
        return NameScanner(self.ontology.terms.values())

    @cached_property
    def habits(self) -> LinkHabits:
        """The counts from which relations are proposed."""
        return LinkHabits(self.ontology, self.scanner)

    @cached_property
    def templates(self) -> DefinitionTemplates:
        """Those from which logical definitions are proposed."""
        return DefinitionTemplates(self.ontology, self.scanner)

    def completed(self, placements: Sequence[Placement], *, together: bool) -> list[Placement]:
        """The placements with proposals. If placed `together`, a term may be linked to another.

        Along a relation other than is-a there is no genus and no sibling, so nothing is proposed.
        """
        if self.ontology.relation or not (
            self._has_links or self._has_definitions or self.patterns
        ):
            return list(placements)
        placed = [placed_term(placement) for placement in placements]
        proposals: list[list[TermProposal]] = [[] for _ in placed]
        statuses = (together and each.status in (*PLACEABLE, NO_FIT) for each in placements)
        targets = list(compress(placed, statuses))
        if self._has_links or self.patterns:
            proposals = list(_AxiomProposer(self, targets).propose(placed))
        new_names = NameScanner(each.term for each in targets)

        def is_name(text: str) -> bool:
            return new_names.is_name(text) or self.scanner.is_name(text)

        for each, own in zip(placed, proposals, strict=True):
            if not each.term.definition and all(p.part != DRAFTED_DEFINITION for p in own):
                siblings = self.ontology.children(next(iter(each.parents), ""))
                own += self.draft(each.term, siblings, is_name)
        return [
            each if each.status in (EXISTS, DUPLICATE) else replace(each, proposals=tuple(own))
            for each, own in zip(placements, proposals, strict=True)
        ]

    def draft(
        self,
        term: Term,
        models: Sequence[str],
        is_name: Callable[[str], bool],
        min_examples: int = 2,
    ) -> list[TermProposal]:
        """A definition in the wording of some terms, if they agree on one."""
        sample = (self.ontology.terms[id] for id in models[:: 1 + len(models) // _MOST_SIBLINGS])
        draft = draft_definition(term.label, sample, is_name, min_examples)
        if not draft or draft.confidence < MIN_DRAFT_CONFIDENCE:
            return []
        evidence = f"drafted in the wording of {self.listed(draft.examples)}"
        return [_proposal(DRAFTED_DEFINITION, draft.text, "", draft.confidence, evidence)]

    def listed(self, ids: Sequence[str]) -> str:
        """The first of some terms by their labels, and how many others there are."""
        names = ", ".join(f"“{self.ontology.terms[id].label}”" for id in ids[:_NAMED_EXAMPLES])
        others = len(ids) - _NAMED_EXAMPLES
        return f"{names} and {others} more" if others > 0 else names

    def warn_of_faulty_requests(self, sheet: Sequence[Term], prefixes: Sequence[str]) -> None:
        """Say now what an export would refuse, so that it can be corrected in the sheet."""
        if not any(term.request for term in sheet):
            return
        labels = {term.id: term.label for term in sheet}
        targets = TargetFinder(self.ontology, prefixes, labels, {id: id for id in labels})
        for term in sheet:
            try:
                self.reader.completed(term, term.request, targets.find)
            except OntograftError as error:
                logger.warning("correct this before exporting: %s", error)
                return


def placed_term(placement: Placement) -> PlacedTerm:
    """A term with its likeliest parents, each with the probability of all positions below it."""
    parents: dict[str, float] = {}
    for position in placement.positions:
        if position.parent:
            parents[position.parent.id] = parents.get(position.parent.id, 0) + position.confidence
    return PlacedTerm(placement.term, dict(islice(parents.items(), _LIKELY_PARENTS)))


class _AxiomProposer:
    """Proposes the relations and logical definitions of one sheet."""

    def __init__(self, proposer: TermProposer, targets: Sequence[PlacedTerm]) -> None:
        self.proposer, self.ontology = proposer, proposer.ontology
        self.names = proposer.reader.names
        self.sheet = SheetLinks(proposer.habits, targets)
        self._new_terms = Changes(tuple(each.term for each in targets))

    def propose(self, terms: Sequence[PlacedTerm]) -> Iterator[list[TermProposal]]:
        """Those of each term, less what its request has settled."""
        for placed, candidates in zip(terms, self.sheet.candidates(terms), strict=True):
            requested = Term("", placed.term.label, synonyms=placed.term.synonyms)
            with suppress(OntograftError):  # `warn_of_faulty_requests` has told of it.
                requested = self.proposer.reader.completed(requested, placed.term.request, str)
            settled = {link.property for link in requested.restrictions}
            proposals = [
                _proposal(RELATIONS, self.names.link_text(link), self._words(link), confidence, why)
                for link, confidence, why in choose_links(candidates, self.sheet)
                if link.property not in settled
            ]
            if not requested.defined_as:
                proposals += self._by_pattern(placed.term) or self._by_template(placed)
            yield proposals

    def _by_pattern(self, term: Term) -> list[TermProposal]:
        """By the user's patterns that fit the label with the fewest variables."""
        fits = [
            (pattern, bindings)
            for pattern in self.proposer.patterns
            for bindings in pattern.bindings_in_label(term, self.sheet.scanner, self._is_a)
        ]
        if not fits:
            return []
        pattern, bindings = min(fits, key=lambda fit: len(fit[1]))
        rivals = {p.instance(values) for p, values in fits if len(values) == len(bindings)}
        confidence = PATTERN_CONFIDENCE / len(rivals)
        evidence = f"the label fits the pattern {pattern.name}"
        if len(rivals) > 1:
            evidence += f", which is one of {len(rivals)} readings"
        definition = self._equivalence(pattern.instance(bindings), confidence, evidence)
        return [definition, *self._pattern_draft(term, pattern, bindings, confidence)]

    def _by_template(self, placed: PlacedTerm) -> list[TermProposal]:
        sheet, term = self.sheet, placed.term
        templates = self.proposer.templates
        induced = templates.propose(term, list(placed.parents), sheet.scanner, sheet.ancestors)
        if not induced or induced.confidence < MIN_DEFINITION_CONFIDENCE:
            return []
        expression, confidence = induced.expression, induced.confidence
        evidence = (
            f"its {induced.part} is worded like that of {self.proposer.listed(induced.examples)}"
        )
        drafts = []
        for pattern in self.proposer.patterns:
            if bindings := pattern.bindings_of(expression, self._is_a):
                drafts += self._pattern_draft(term, pattern, bindings, confidence)
        if not (term.definition or drafts) and induced.part == LABEL:
            # These terms share a logical definition too, so one is enough to go by.
            drafts = self.proposer.draft(
                term, induced.examples, sheet.scanner.is_name, min_examples=1
            )
        return [self._equivalence(expression, confidence, evidence), *drafts[:1]]

    def _pattern_draft(
        self, term: Term, pattern: DesignPattern, bindings: Bindings, confidence: float
    ) -> list[TermProposal]:
        if term.definition or not pattern.definition:
            return []
        labels = {name: self._new_terms.label(id, self.ontology) for name, id in bindings.items()}
        text, evidence = pattern.definition.filled(labels), f"drafted by the pattern {pattern.name}"
        return [_proposal(DRAFTED_DEFINITION, text, "", confidence, evidence)]

    def _equivalence(self, expression: Expression, confidence: float, why: str) -> TermProposal:
        text = self.names.expression_text(expression)
        return _proposal(EQUIVALENT_TO, text, self._words(expression), confidence, why)

    def _words(self, expression: Restriction | Expression) -> str:
        return self._new_terms.in_words(expression, self.ontology)

    def _is_a(self, id: str, top: str) -> bool:
        if id in self.sheet.new:
            id = next((node for node in self.sheet.ancestors(id) if node not in self.sheet.new), "")
        return bool(id) and is_below(id, top, self.ontology)


def _proposal(part: str, value: str, label: str, confidence: float, evidence: str) -> TermProposal:
    """A bar separates the values in a sheet's cell, so the words beside a value must have none."""
    label, evidence = (text.replace("|", "/") for text in (label, evidence))
    return TermProposal(part, value, label, round(confidence, _DIGITS), evidence)
