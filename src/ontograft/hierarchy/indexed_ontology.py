"""An ontology made ready for ranking: its terms numbered, encoded and indexed.

What is fitted is cached under a digest of the terms' texts, the edges and the encoders. What is
only computed is kept in the ontology's index, if it has one.
"""

from functools import cached_property
from typing import Self

import numpy as np
import Stemmer

from ontograft.encoding import Encoder
from ontograft.errors import ModelError, OntograftError
from ontograft.hierarchy.graph import number_terms
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex, TextIndex
from ontograft.hierarchy.term_features import EncoderPair, TermFeatures
from ontograft.ontology import Ontology
from ontograft.runtime.cache import RANKERS, digest
from ontograft.runtime.index import load_part, save_part, stored, subkey
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.training.record import TrainingRecord

# The name of the job in the folder of a model from `train place`.
PLACE_JOB = "place"
RANKERS_FOLDER = "rankers"
# Part of the name of every stored ranker, also in model folders. Raise it when the features or
# the fitting change.
FEATURES_VERSION = 1
# The features of a smaller ontology are computed about as quickly as they are read.
MIN_CACHED_TERMS = 1000


def trained_on(encoder: Encoder) -> frozenset[str]:
    """The ids of the terms whose parents `train place` trained an encoder on."""
    if encoder.settings.job.get("name") != PLACE_JOB:
        return frozenset()
    return TrainingRecord.read(encoder.folder).term_ids


def base_encoder(tuned: Encoder) -> Encoder:
    """The encoder that a model from `train place` started from.

    Raises:
        ModelError: If that model cannot be found.
    """
    base = tuned.settings.job.get("base", tuned.settings.base_model)
    options = {name: tuned.options[name] for name in ("precision", "trust_remote_code")}
    try:
        return Encoder(base, **options, **tuned.settings.job.get("base_options", {}))
    except OntograftError as error:
        raise ModelError(f"{tuned.folder} needs its base model too: {error}") from error


class IndexedOntology:
    """An ontology's terms and graph by node number, and their index, built on first use.

    Args:
        ontology: The ontology.
        encoder: Any encoder. A model from `train place` is used together with its base.
        seed: Seeds whatever is fitted to the ontology, and so is part of the cache's keys.

    Attributes:
        terms: The terms by node number.
        hierarchy: The graph as stated, with its redundant edges.
        encoder: The frozen encoder: the given one or, for a model from `train place`, its base.
        encoders: The frozen encoder, and the tuned one if there is one.
    """

    def __init__(self, ontology: Ontology, encoder: Encoder, seed: int = 0) -> None:
        with no_garbage_collection():
            self.terms, self.hierarchy = number_terms(ontology.terms.values())
        self.seed = seed
        self._given_encoder = encoder
        self._trained_ids = trained_on(encoder)
        if self._trained_ids:
            self.encoder = base_encoder(encoder)
            self.encoders = EncoderPair(self.encoder, tuned=encoder)
        else:
            self.encoder = encoder
            self.encoders = EncoderPair(encoder)
        self._source_paths = [str(path.absolute()) for path in ontology.sources]
        self._original: Self | None = None
        self._ontology_key = ontology.index_key

    def for_ontology(self, ontology: Ontology) -> Self:
        """The same for a slightly changed ontology, reusing all that was fitted to this one."""
        changed = type(self)(ontology, self._given_encoder, self.seed)
        changed._original = self
        changed.encoder = self.encoder
        changed.encoders = self.encoders
        return changed

    @cached_property
    def index(self) -> TaxonomyIndex:
        """The index of the terms' texts, and of the graph without its redundant edges."""
        texts = TextIndex(self._term_features(), index_key=self.index_key)
        index = TaxonomyIndex(texts, self.hierarchy.without_shortcuts(), self.index_key)
        if self._original:
            index.parent_maps = self._original.index.parent_maps
        else:
            maps = RANKERS.arrays(self.cache_key(), lambda: index.parent_maps)
            index.parent_maps = dict(maps)
        return index

    @cached_property
    def index_key(self) -> str:
        """Stands for the ontology and the encoders; it is empty if the ontology has no index."""
        fingerprints = self.encoder.fingerprint, self._given_encoder.fingerprint
        return subkey(self._ontology_key, *fingerprints, Stemmer.version())

    @cached_property
    def trained_nodes(self) -> set[int]:
        """The nodes that the tuned encoder trained on; none without such an encoder."""
        return {node for node, term in enumerate(self.terms) if term.id in self._trained_ids}

    @cached_property
    def content_digest(self) -> str:
        """A digest of all that a ranker is fitted on, apart from the encoders."""

        def compute() -> str:
            texts = [
                (term.label, term.definition, [(name.text, name.scope) for name in term.synonyms])
                for term in self.terms
            ]
            trained = sorted(self.trained_nodes)
            return digest(FEATURES_VERSION, self.seed, texts, self.hierarchy.parents, trained)

        return stored(subkey(self.index_key, "content digest", self.seed), str, compute)

    def cache_key(self, *parts: object) -> str:
        """A key that changes with the content, the encoders and any further JSON values."""
        fingerprints = self.encoder.fingerprint, self._given_encoder.fingerprint
        return digest(self.content_digest, *parts, *fingerprints)

    def _term_features(self) -> TermFeatures:
        """The features take 10 kB a term, so only the latest are cached for each set of files."""
        if self._original or not self._source_paths or len(self.terms) < MIN_CACHED_TERMS:
            return TermFeatures(self.terms, self.encoders)
        entry = digest("profile", self._source_paths)
        key = self.cache_key(Stemmer.version())
        arrays = load_part(entry, dict[str, np.ndarray])
        if not arrays or str(arrays["key"]) != key:
            del arrays  # Free the stale features before computing new ones.
            arrays = {**TermFeatures(self.terms, self.encoders).to_arrays(), "key": np.array(key)}
            save_part(entry, dict[str, np.ndarray], arrays)
        return TermFeatures(self.terms, self.encoders, arrays)
