"""An ontology made ready for grounding: its names, their index, and a ranker fitted to them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ontograft.encoding import Encoder
from ontograft.grounding.examples import Examples, candidate_terms, load_examples, term_names
from ontograft.grounding.holdout import fit_ranker
from ontograft.grounding.matcher import Matcher
from ontograft.grounding.names import Name, NameIndex
from ontograft.grounding.ranker import LinkRanker
from ontograft.ontology import Branches, Ontology
from ontograft.runtime.cache import LINKERS, Arrays, digest
from ontograft.runtime.files import FilePath
from ontograft.runtime.index import stored, stored_property, subkey

# Raise it with any change to how words are normalised or compared, or to a feature.
_CACHE_VERSION = 7


class Grounder:
    """What `Linker` and `Annotator` work from. Each costly part is built when it is first used.

    Args:
        ontology: The terms to ground texts in.
        model: An encoder, or the id or folder of one.
        under: Only these terms, by id or label, and those below them are candidates.
        prefixes: Only terms whose ids have one of these prefixes are candidates.
        examples: Labelled texts, or a file of them. Each becomes a name of its term.
        seed: Picks the synonyms that the ranker is fitted on.

    Attributes:
        terms: The ids of the candidates.
    """

    def __init__(
        self,
        ontology: Ontology,
        model: FilePath | Encoder | None = None,
        *,
        under: Branches = None,
        prefixes: Sequence[str] = (),
        examples: Examples = None,
        seed: int = 0,
    ) -> None:
        self.ontology = ontology
        self.examples = load_examples(examples, ontology)
        under = [under] if isinstance(under, str) else list(under or ())
        prefixes = [prefixes] if isinstance(prefixes, str) else list(prefixes)
        scope = subkey(ontology.index_key, ontology.language, under, prefixes)
        self.index_key = subkey(scope, repr(self.examples))
        self.terms = stored(
            subkey(scope, "candidates"),
            Mapping[str, None],
            lambda: candidate_terms(ontology, under, prefixes),
        )
        self._model = model
        self._seed = seed

    def prepare(self) -> tuple[LinkRanker, Matcher]:
        """Build the ranker and the matcher now, unless they are built already."""
        # The ranker is fitted first, so that its index is freed before the matcher's is built.
        return self.ranker, self.matcher

    def clear_word_cache(self) -> None:
        """Clear the out-of-vocabulary cache, so that results do not depend on batching."""
        self.matcher.index.thesaurus.clear_cache()

    def fingerprint(self, with_encoder: bool = True) -> list[object]:
        """All that results depend on, for the keys of a run's checkpoints."""
        encoder = [self.encoder.fingerprint, self.encoder.settings] if with_encoder else []
        ontology = self.ontology
        content = self.index_key or [ontology.terms, ontology.language, self.names, self.examples]
        return [content, self._seed, *encoder]

    @cached_property
    def names(self) -> list[Name]:
        """The candidates' names. They are not needed once they have been indexed."""
        return term_names(self.ontology, self.terms, self.examples)

    @cached_property
    def name_index(self) -> NameIndex:
        def names() -> Iterator[Name]:
            yield from self.names

        return NameIndex(names(), self.ontology.language, self.index_key)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.load(self._model, self.ontology.language)

    @cached_property
    def matcher(self) -> Matcher:
        rejected = [(e.text, tag.id) for e in self.examples for tag in e.negatives]
        return Matcher(self.ontology, self.name_index, self.encoder, rejected, self._cache_key)

    @cached_property
    def _cache_key(self) -> str:
        language = self.ontology.language
        return digest(_CACHE_VERSION, self.encoder.fingerprint, language, self._names_digest)

    @stored_property
    def _names_digest(self) -> str:
        return digest([(name.text, name.term, name.kind, name.via) for name in self.names])

    @stored_property
    def _terms_digest(self) -> str:
        terms = self.ontology.terms.values()
        return digest([(term.id, term.parents, term.definition) for term in terms])

    @cached_property
    def ranker(self) -> LinkRanker:
        """The shipped ranker, fitted to held-out synonyms. The fit is cached."""

        def fit() -> Arrays:
            return fit_ranker(self.ontology, self.names, self.encoder, self._seed).to_arrays()

        prior = LinkRanker.default()
        weights = prior.order.weights, prior.match.weights
        key = digest(self._cache_key, self._terms_digest, weights, self._seed)
        return prior.with_arrays(LINKERS.arrays(key, fit))
