"""`Placer`, the entry point of `place`: it takes new terms, and places them together or apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count

from ontograft.core.ids import PLACEHOLDER
from ontograft.core.inputs import Inputs, Texts
from ontograft.core.job import RankingJob
from ontograft.core.new_terms import NewTerms, as_terms
from ontograft.encoding import Encoder
from ontograft.errors import InputError, LimitError, OptionError, option
from ontograft.export import Changes
from ontograft.ontology import Branches, Ontology, Synonym, Term
from ontograft.place.adaptation import MIN_ADDITIONS
from ontograft.place.hints import HintReader
from ontograft.place.independent import place_independently
from ontograft.place.positions import engine_for, place_terms
from ontograft.place.results import EMPTY, Placement, Placements, Position
from ontograft.place.status import StatusChecker
from ontograft.place.whole_term.dosdp import PatternFiles, read_patterns
from ontograft.place.whole_term.proposer import TermProposer
from ontograft.runtime.files import FilePath
from ontograft.runtime.runner import WorkerPool

MAX_TOGETHER = 20_000
MAX_LABEL = 1000


class Placer(RankingJob[Placement]):
    """Places new terms in one ontology. The first call learns from it; later ones are quick.

    Args:
        ontology: The terms to place new ones among.
        model: An encoder, its id on Hugging Face, or a folder, such as one from `train place`.
        seed: Seeds the choice of terms that the ranker learns from.
        history: An earlier release of the ontology. The ranker for sheets then learns from where
            the terms that have been added since were put.
        patterns: DOSDP patterns to propose definitions by: YAML files, or folders of them.
        proposals: With False, only parents are ranked, and no relation or definition is proposed.

    Raises:
        InputError: A pattern cannot be read, or `history` is no earlier release.
        LimitError: The ontology has no live term.
        ModelError: The model cannot be found or run.

    Example:
        >>> from ontograft import Ontology, example
        >>> placer = Placer(Ontology.load(example.ONTOLOGY))
        >>> placer.place("pomelo", "A very large citrus fruit.").best.parent.label
        'citrus fruit'
    """

    name = "place"
    result_type = Placement

    def __init__(
        self,
        ontology: Ontology,
        model: Encoder | FilePath | None = None,
        *,
        seed: int = 0,
        history: Ontology | None = None,
        patterns: PatternFiles = (),
        proposals: bool = True,
    ) -> None:
        if not ontology.terms:
            raise LimitError("the ontology has no live terms to place new ones among")
        super().__init__(ontology, model, seed=seed)
        self._patterns, self._proposes = read_patterns(patterns), proposals
        self._added_ids = set() if history is None else _added_since(history, ontology)
        self.engine = engine_for(ontology, self.encoder, seed, self._added_ids)
        self._fitted_on = ontology
        self._prepared: set[bool] = set()

    def with_changes(self, changes: Changes) -> "Placer":
        """A placer for the ontology with some changes made. Nothing is fitted again."""
        placer = object.__new__(Placer)
        RankingJob.__init__(placer, changes.applied_to(self.ontology), self.encoder, seed=self.seed)
        placer.engine = self.engine.for_ontology(placer.ontology)
        placer._fitted_on = self._fitted_on
        placer._added_ids = self._added_ids
        placer._prepared = set()
        placer._patterns, placer._proposes = self._patterns, self._proposes
        return placer

    @cached_property
    def _status_checker(self) -> StatusChecker:
        return StatusChecker(self.ontology, self.engine.encoder)

    @cached_property
    def _hint_reader(self) -> HintReader:
        return HintReader(self.ontology, self.engine.terms)

    @cached_property
    def _proposer(self) -> TermProposer:
        return TermProposer(self.ontology, self._patterns)

    def place(
        self,
        label: str,
        definition: str = "",
        synonyms: Iterable[str] = (),
        *,
        k: int = 5,
        under: Branches = None,
        prefixes: Sequence[str] = (),
    ) -> Placement:
        """Rank the positions of one term. `place_all` explains `k`, `under` and `prefixes`.

        Args:
            label: The new term's name.
            definition: A sentence that defines it, which makes the answer more often right.
            synonyms: Its other names.

        Returns:
            Its status, and its `k` best positions.

        Raises:
            OptionError: The label is empty.
        """
        if not isinstance(label, str):
            raise TypeError("place takes one label; place_all takes a list, a column or a frame")
        if not label.strip():
            raise OptionError("the new term needs a label")
        names = [synonyms] if isinstance(synonyms, str) else synonyms
        term = Term("", label, definition, tuple(map(Synonym, names)))
        return self.place_all([term], k=k, under=under, prefixes=prefixes)[0]

    def place_all(
        self,
        terms: NewTerms,
        *,
        k: int = 5,
        independent: bool = False,
        under: Branches = None,
        prefixes: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        cluster: WorkerPool | None = None,
    ) -> Placements:
        """Rank the positions of each of some terms, which may be placed below each other.

        Args:
            terms: One label, a sequence or column of labels or `Term`s, a data frame with `label`
                and any of `id`, `definition` and `synonyms`, or such a sheet's `Path`.
            k: How many positions to give for each term.
            independent: Place each term alone, so that none is another's parent. There may then be
                any number, and a long run resumes if it is stopped and called again.
            under: One or more terms, by id or label; parents come from their branches only.
            prefixes: The id prefixes of the user's own terms. No other is moved below a new term.
            columns: A frame's or sheet's own names for those columns.
            cluster: With `independent`, share the work among a `Cluster`'s workers.

        Returns:
            A `Placement` for each term, in order. A missing label has the status "empty" and, with
            `independent`, a term that fails has the status "error".

        Raises:
            InputError: There is no column of labels, or two different terms share an id.
            LimitError: A label is too long, or too many terms are to be placed together.
            OptionError: `k` is below 1, or `cluster` is given without `independent`.
            UnknownTermError: `under` names no term.
        """
        if k < 1:
            raise OptionError(f"{option('k')} must be at least 1, not {k}")
        if cluster and not independent:
            raise OptionError(
                f"{option('cluster')} needs {option('independent')}: "
                "a sheet placed as a whole is one task"
            )
        if independent and self._added_ids:
            raise OptionError(
                f"{option('history')} teaches how sheets are placed, so it does not go with "
                f"{option('independent')}"
            )
        prefixes = [prefixes] if isinstance(prefixes, str) else prefixes
        given, inputs = as_terms(terms, columns)
        sheet = _with_placeholders(given, self.ontology)
        if len(sheet) > MAX_TOGETHER and not independent:
            raise LimitError(
                f"a sheet that is placed as a whole holds at most {MAX_TOGETHER:,} terms, not "
                f"{len(sheet):,}; split it, or use {option('independent')}"
            )
        self._proposer.warn_of_faulty_requests(sheet, prefixes)
        place = partial(self._place, k=k, independent=independent, under=under, prefixes=prefixes)
        if not independent:
            return Placements(self.ontology, place(sheet), prefixes, inputs=inputs)
        if under:
            self.ontology.branches(under)  # Raises now, so that the rows do not get the blame.
        self._prepare_for(sheet)
        placements = place_independently(
            sheet,
            self.ontology,
            place,
            k=k,
            fingerprint=lambda: [self.name, k, under, prefixes, *self.fingerprint()],
            cluster=cluster,
        )
        return Placements(self.ontology, placements, prefixes, inputs=inputs)

    def suggest(self, inputs: Texts, *, cluster: WorkerPool | None = None) -> Placements:
        """As `place_all` with its defaults; on a cluster, each term is placed alone."""
        terms = inputs.texts if isinstance(inputs, Inputs) else inputs
        return self.place_all(terms, independent=cluster is not None, cluster=cluster)

    def predict(self, texts: Sequence[str]) -> Placements:
        return self.place_all(texts, independent=True)

    def fingerprint(self) -> list[object]:
        proposing = [self._proposes, repr(self._patterns), self.ontology.properties]
        return [*super().fingerprint(), self.ontology.obsolete, self._fitted_on.terms, *proposing]

    def _prepare_for(self, sheet: Sequence[Term]) -> None:
        """Index, and fit a ranker for each kind of term in the sheet, so that no worker has to."""
        kinds = {bool(term.definition) for term in sheet if term.label.strip()}
        for has_definition in sorted(kinds - self._prepared):
            probe = Term("", "thing", "A thing." if has_definition else "")
            self._place(
                _with_placeholders([probe], self.ontology),
                k=1,
                independent=True,
                under=None,
                prefixes=(),
            )
            self._prepared.add(has_definition)

    def _place(
        self,
        sheet: Sequence[Term],
        *,
        k: int,
        independent: bool,
        under: Branches,
        prefixes: Sequence[str],
    ) -> list[Placement]:
        labelled = [term for term in sheet if term.label.strip()]
        if not labelled:
            return list(map(_unplaced, sheet))
        ranked = place_terms(
            labelled,
            self.ontology,
            self.engine,
            self._status_checker,
            self._hint_reader,
            k=k,
            independent=independent,
            under=under,
            prefixes=prefixes,
        )
        if self._proposes:
            ranked = self._proposer.completed(ranked, together=not independent)
        placements = iter(ranked)
        return [next(placements) if term.label.strip() else _unplaced(term) for term in sheet]


def _added_since(history: Ontology, ontology: Ontology) -> set[str]:
    """The ids of the terms that an earlier release lacks, and that have a parent."""
    if ontology.terms.keys().isdisjoint(history.terms):
        raise InputError("the history", "it shares no term's id with the ontology")
    old = history.terms.keys() | history.obsolete.keys()
    added = {id for id, term in ontology.terms.items() if id not in old and term.parents}
    if len(added) < MIN_ADDITIONS:
        raise InputError(
            "the history",
            f"the ontology has gained {len(added)} terms since, and {MIN_ADDITIONS} are needed to "
            "learn from; give an older release",
        )
    return added


def _with_placeholders(sheet: Sequence[Term], ontology: Ontology) -> list[Term]:
    """The sheet, with a placeholder for each missing id."""
    owners: dict[str, Term] = {}
    for row, term in enumerate(sheet, 1):
        if len(term.label) > MAX_LABEL or (term.definition and not term.label.strip()):
            raise LimitError(f"new term {row} needs a label of 1 to {MAX_LABEL:,} characters")
        if term.id and owners.setdefault(term.id, term) != term:
            raise InputError("the new terms", f"the id {term.id} is given to two different terms")
    placeholders = (f"{PLACEHOLDER}{n}" for n in count(1))
    free = (id for id in placeholders if id not in owners and id not in ontology.terms)
    return [term if term.id else replace(term, id=next(free)) for term in sheet]


def _unplaced(term: Term) -> Placement:
    """A missing value keeps its row, so that the results line up with the caller's column."""
    return Placement(term, EMPTY, None, [Position(None, None, 0.0, "the label is empty")])
