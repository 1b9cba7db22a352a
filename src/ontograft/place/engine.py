"""The default placement engine: it picks the ranker for a sheet, and runs it.

What is fitted to the ontology is fitted when it is first needed, and then cached. A model folder
from `train place` may bring its own ranker for terms that are placed alone.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from ontograft.encoding import Encoder
from ontograft.errors import ModelError, option
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.episodes import sample_branches
from ontograft.hierarchy.indexed_ontology import (
    PLACE_JOB,
    RANKERS_FOLDER,
    IndexedOntology,
    trained_on,
)
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.ontology import Ontology, Term
from ontograft.place.habits.labels import OntologyWords
from ontograft.place.parent_features import Habits
from ontograft.place.ranker import PositionRanker
from ontograft.place.sheet_ranker import (
    OWN_SHARE,
    OWN_SHARE_WITH_OTHER_ENCODER,
    Adaptation,
    rank_sheet,
    shipped_weights,
)
from ontograft.runtime.cache import RANKERS, Arrays, digest, load_arrays
from ontograft.runtime.index import stored_property

RECIPE = "default"
# A ranker learns to weigh a tuned encoder on terms that it did not train on, and needs so many.
MIN_UNSEEN = 30
# Part of the key of a cached adaptation. Raise it when its fit, or what a feature means, changes.
ADAPTATION_VERSION = 4
# Each hidden term is compared with all the others, so a large ontology learns from a sample.
MAX_ADAPTED_TERMS = 20_000
SAMPLED_TERMS = 8000


class PlacementEngine(IndexedOntology):
    """An indexed ontology with its rankers, for terms with definitions and for terms without.

    Args:
        added_ids: The terms that the ontology has gained since an earlier release.
    """

    def __init__(
        self, ontology: Ontology, encoder: Encoder, seed: int = 0, added_ids: Collection[str] = ()
    ) -> None:
        super().__init__(ontology, encoder, seed)
        self._added_nodes = [node for node, term in enumerate(self.terms) if term.id in added_ids]
        self._rankers: dict[bool, PositionRanker] = {}
        self._adaptations: dict[bool, Adaptation] = {}

    def rank(
        self, queries: Sequence[Term], together: bool, allowed: np.ndarray | None, depth: int
    ) -> list[PositionRanking]:
        """Rank the positions of each new term.

        Args:
            queries: The new terms.
            together: Whether they are a sheet, in which they may be each other's parents.
            allowed: A mask of the possible parents: the ontology's nodes, then the queries.
            depth: How many parents to list in each ranking's `retrieval_order`.
        """
        kinds = sorted({bool(query.definition) for query in queries})
        if together:
            comparison = self._compare(queries, together, allowed)
            adaptations = {kind: self.adaptation(kind) for kind in kinds}
            return rank_sheet(comparison, self.habits, adaptations, depth)
        rankings: dict[int, PositionRanking] = {}
        for kind in kinds:
            rows = [row for row, query in enumerate(queries) if bool(query.definition) == kind]
            comparison = self._compare([queries[row] for row in rows], together, allowed)
            rankings.update(zip(rows, self.ranker(kind).rank(comparison, depth), strict=True))
        return [rankings[row] for row in range(len(queries))]

    def _compare(
        self, queries: Sequence[Term], together: bool, allowed: np.ndarray | None
    ) -> QueryComparison:
        with ThreadPoolExecutor(1) as pool:  # The model loads while the ontology is indexed.
            features = pool.submit(TermFeatures, queries, self.encoders)
            index = self.index
        return QueryComparison(index, features.result(), together, allowed)

    @cached_property
    def habits(self) -> Habits:
        return Habits(self.index, OntologyWords(self.terms, self.encoders.frozen, self.index_key))

    def adaptation(self, with_definitions: bool) -> Adaptation:
        """What the ranker for sheets has learnt of this ontology: cached, or newly fitted."""
        if self._original:
            return self._original.adaptation(with_definitions)
        if with_definitions not in self._adaptations:
            features = shipped_weights().models["parent"].inputs
            key = self.cache_key(
                ADAPTATION_VERSION,
                features,
                with_definitions,
                self._added_nodes,
                self._links_digest,
            )
            arrays = RANKERS.arrays(key, lambda: self._fit_adaptation(with_definitions))
            self._adaptations[with_definitions] = Adaptation.from_arrays(arrays)
        return self._adaptations[with_definitions]

    @stored_property
    def _links_digest(self) -> str:
        """A digest of the terms' other relations, which the analogies follow."""
        return digest([[link.filler for link in term.restrictions] for term in self.terms])

    def ranker(self, with_definitions: bool) -> PositionRanker:
        """The ranker for terms placed alone: from the model folder, cached, or newly fitted."""
        if self._original:
            return self._original.ranker(with_definitions)
        if with_definitions not in self._rankers:
            path = self.stored_path(with_definitions)
            arrays = load_arrays(path) if self.encoders.tuned else None
            if not arrays:
                key = self.cache_key(_ranker_name(with_definitions))
                arrays = RANKERS.arrays(key, lambda: self._fit_ranker(with_definitions))
            self._rankers[with_definitions] = PositionRanker.from_arrays(arrays)
        return self._rankers[with_definitions]

    def stored_path(self, with_definitions: bool) -> Path:
        """Where the model folder keeps a ranker. The name is particular to this very ontology."""
        name = digest(self.content_digest, _ranker_name(with_definitions))
        return self._given_encoder.folder / RANKERS_FOLDER / f"{name}.npz"

    def _fit_adaptation(self, with_definitions: bool) -> Arrays:
        from ontograft.place.adaptation import AdaptationFitter

        needs_corrections = self._added_nodes or self.encoders.tuned
        if len(self.terms) > MAX_ADAPTED_TERMS and not needs_corrections:
            sample = Ontology(sample_branches(self.terms, self.hierarchy, SAMPLED_TERMS))
            if len(sample.terms) < MAX_ADAPTED_TERMS:
                engine = PlacementEngine(sample, self.encoder, self.seed)
                return engine.adaptation(with_definitions).to_arrays()
        self._require_unseen_terms()
        # A folder whose training gained nothing holds its base model.
        settings = self.encoder.settings
        holds_base = settings.job.get("name") == PLACE_JOB and not trained_on(self.encoder)
        name = settings.base_model if holds_base else self.encoder.name
        is_known = name == shipped_weights().encoder
        own_share = OWN_SHARE if is_known else OWN_SHARE_WITH_OTHER_ENCODER
        fitter = AdaptationFitter(self.habits, self.encoders, with_definitions, self.seed)
        return fitter.fit(own_share, set(self._added_nodes), self.trained_nodes).to_arrays()

    def _fit_ranker(self, with_definitions: bool) -> Arrays:
        from ontograft.place.fitting import fit_ranker

        self._require_unseen_terms()
        trained = self.trained_nodes
        return fit_ranker(
            self.index, self.encoders, with_definitions, trained, self.seed
        ).to_arrays()

    def _require_unseen_terms(self) -> None:
        unseen = set(self.hierarchy.non_roots) - self.trained_nodes
        if self.trained_nodes and len(unseen) < MIN_UNSEEN:
            raise ModelError(
                f"{self._given_encoder.folder} was trained on all but {len(unseen)} of this "
                "ontology's terms, which leaves too few to fit a ranker; train on this ontology, "
                f"or leave out {option('model')}"
            )


def _ranker_name(with_definitions: bool) -> tuple[bool, bool]:
    """How model folders name a ranker: whether it is for sheets, and whether for definitions."""
    return False, with_definitions
