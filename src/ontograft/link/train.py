"""The recipe of `train link`: contrastive training on names, definitions and labelled texts.

The loss is InfoNCE with in-batch negatives. Batches are filled with names that share a word, so
those negatives are hard. Held-out labelled texts decide whether the tuned weights are kept or,
where those are too few, held-out synonyms.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ontograft.encoding import Encoder, TextEncoder, default_model
from ontograft.errors import InputError, option
from ontograft.grounding.examples import (
    Examples,
    LabelledText,
    Tag,
    gold_only,
    known_names,
    load_examples,
)
from ontograft.grounding.holdout import JOB, RANKER_BUCKETS, TEST_BUCKETS, hold_out_names, sample
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.names import Name, NameIndex, NameKind, hash_bucket
from ontograft.grounding.ranker import LinkRanker
from ontograft.ontology import Ontology
from ontograft.ranking.topk import top_k
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath
from ontograft.text.lexical import LexicalIndex, character_bags
from ontograft.text.tokens import encoder_input
from ontograft.text.words import FUNCTION_WORDS, normalized_words
from ontograft.training import Budget, Epoch, Example, Job, Stage, TrainingResult, TrainingSettings
from ontograft.training.record import TrainingRecord

BATCH = 64
EPOCHS = 6
LEARNING_RATE = 2e-4
TOP_LAYERS = 3
_HELD_OUT_BUCKETS = range(RANKER_BUCKETS.start, TEST_BUCKETS.stop)
# A fifth of the labelled texts, since there are far fewer of them than of synonyms.
_LABELLED_BUCKETS = range(TEST_BUCKETS.start, TEST_BUCKETS.start + 20)
# How many of a term's synonyms an epoch takes, and the share of the definitions.
_NAMES_PER_TERM = 4
_DEFINITION_SHARE = 0.3
_DEFINITION_WORDS = 16
# So many examples that share a word stay together in a batch.
_RUN_LENGTH = 8
_MAX_QUERIES = 300
_MIN_QUERIES = 20
_RIVALS_PER_QUERY = 4


def train_link(
    ontology: Ontology,
    output: FilePath,
    *,
    examples: Examples = None,
    model: Encoder | FilePath | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> TrainingResult:
    """Tune an encoder on an ontology's names and on labelled texts, for `Linker` and `Annotator`.

    The folder holds the base model unless the tuned one links held-out texts better.

    Args:
        ontology: Its synonyms and definitions are the training data.
        output: The model folder to write.
        examples: Labelled texts, or a file of them, to train on as well.
        model: The encoder to start from, or its id or folder.
        budget: When to stop at the latest.
        seed: Draws the examples and the held-out texts.

    Returns:
        What the training did, with the score before and after.

    Raises:
        InputError: There is too little to train on, or to tell whether training helps.
        MissingExtraError: The `train` extra is not installed.
    """
    from ontograft.training import InfoNCE, train

    records = load_examples(examples, ontology)
    names = known_names(ontology, None, ())
    validation = LinkValidation(ontology, names, gold_only(records), seed)
    pairs = TrainingPairs(ontology, names, records, validation.defined)
    stage = Stage(
        pairs, [InfoNCE()], batch_size=BATCH, learning_rate=LEARNING_RATE, epochs=EPOCHS, patience=3
    )
    job = Job(
        JOB,
        [stage],
        validation,
        metric=f"MRR of held-out {'labelled texts' if validation.is_real_text else 'texts'}",
        data={
            "ontology": [path.name for path in ontology.sources],
            "terms": len(ontology.terms),
            "pairs from labelled texts": len(pairs.labelled),
            "held-out texts": len(validation.queries),
        },
        digest=digest([(text, sorted(terms)) for text, terms in validation.queries.items()]),
        seen=TrainingRecord.from_ontology(ontology),
    )
    settings = TrainingSettings(top_layers=TOP_LAYERS)
    base = model or default_model(ontology.language)
    return train(job, output, model=base, settings=settings, budget=budget, seed=seed)


def training_examples(record: LabelledText, ontology: Ontology) -> list[Example]:
    """An example for each positive term. One that the ontology lacks stands as its own text."""

    def texts(tags: Sequence[Tag]) -> list[str]:
        labels = (ontology.terms[tag.id].label if tag.id else tag.name for tag in tags)
        return [encoder_input(label) for label in labels if label]

    parts = [(record.text[span.start : span.end], span.terms) for span in record.spans or ()]
    return [
        Example(
            encoder_input(text), [positive], [n for n in texts(record.negatives) if n != positive]
        )
        for text, tags in parts or [(record.text, record.terms)]
        for positive in texts(tags)
    ]


class TrainingPairs:
    """An epoch's examples. Runs of them share a word, so that a batch holds hard negatives."""

    def __init__(
        self,
        ontology: Ontology,
        names: Sequence[Name],
        records: Sequence[LabelledText],
        unseen_definitions: set[str],
    ) -> None:
        distinct = NameIndex(hold_out_names(names, _HELD_OUT_BUCKETS)[0], ontology.language)
        self._names: dict[str, list[str]] = defaultdict(list)
        for name, phrase in zip(distinct.names, distinct.phrases, strict=True):
            if name.kind == NameKind.LABEL or " " in name.text or not name.text.isupper():
                self._names[name.term].append(encoder_input(phrase.text))
        self._definitions = {
            id: _first_words(term.definition)
            for id, term in ontology.terms.items()
            if term.definition and id not in unseen_definitions
        }
        examples = (
            e
            for r in records
            for e in training_examples(r, ontology)
            if hash_bucket(e.anchor) not in _LABELLED_BUCKETS
        )
        self.labelled = list({(e.anchor, *e.positives): e for e in examples}.values())
        has_synonyms = any(len(names) > 1 for names in self._names.values())
        if not (self.labelled or self._definitions or has_synonyms):
            cause = f"nothing to train on: no synonyms, definitions or {option('examples')}"
            raise InputError("the ontology", cause)

    def __call__(self, epoch: Epoch) -> list[Example]:
        random = epoch.random
        examples = list(self.labelled)
        for id, names in self._names.items():
            for anchor in sample(names[1:], _NAMES_PER_TERM, random):
                other = names[random.integers(len(names))]
                positive = names[0] if other == anchor or random.random() < 0.5 else other
                examples.append(Example(anchor, [positive], known=names))
            if id in self._definitions and random.random() < _DEFINITION_SHARE:
                examples.append(Example(self._definitions[id], names[:1], known=names))

        def random_word(example: Example) -> tuple[str, float]:
            words = [w for w in normalized_words(example.positives[0]) if w not in FUNCTION_WORDS]
            words = words or [""]
            return words[random.integers(len(words))], random.random()

        examples.sort(key=random_word)
        # Each run goes to a batch at random.
        batch_of_run = random.permutation(len(examples) // _RUN_LENGTH + 1) // (
            BATCH // _RUN_LENGTH
        )
        return [
            replace(e, group=str(batch_of_run[at // _RUN_LENGTH])) for at, e in enumerate(examples)
        ]


class LinkValidation:
    """Links held-out texts among their own terms and those with the nearest names.

    The texts are labelled ones, since a gain on synonyms says little about real text. Where those
    are too few, synonyms are added, and then definitions.

    Attributes:
        queries: The right terms of each held-out text.
        is_real_text: Whether they are all labelled texts.
        defined: The terms whose definitions are held out.
    """

    def __init__(
        self, ontology: Ontology, names: Sequence[Name], records: Sequence[LabelledText], seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        kept, synonyms = hold_out_names(names, TEST_BUCKETS)
        from_examples = [name for name in known_names(ontology, None, records) if name.uses]
        _, labelled = hold_out_names(from_examples, _LABELLED_BUCKETS)
        texts = sample(sorted(filter(_has_content, labelled)), _MAX_QUERIES, random)
        self.queries = {text: labelled[text] for text in texts}
        self.is_real_text = len(self.queries) >= _MIN_QUERIES
        if not self.is_real_text:
            chosen = sample(sorted(synonyms), _MAX_QUERIES - len(self.queries), random)
            self.queries |= {text: synonyms[text] for text in chosen}
        self.defined: set[str] = set()
        if not self.is_real_text and len(self.queries) < 3 * _MIN_QUERIES:
            defined = [id for id, term in ontology.terms.items() if term.definition]
            self.defined = set(sample(defined, min(len(defined) // 5, _MAX_QUERIES // 3), random))
            self.queries |= {
                _first_words(ontology.terms[i].definition): {i} for i in sorted(self.defined)
            }
        self.queries = {text: terms for text, terms in self.queries.items() if _has_content(text)}
        if len(self.queries) < _MIN_QUERIES:
            raise InputError(
                "the ontology",
                "too few synonyms, definitions and examples to tell whether training helps; "
                "link works without training",
            )
        bare = (
            replace(term, definition="") if term.id in self.defined else term
            for term in ontology.terms.values()
        )
        self._ontology = ontology.with_terms(bare)
        self._names = self._names_to_search(kept)

    def _names_to_search(self, names: Sequence[Name]) -> list[Name]:
        """Each query's nearest names by character n-grams, and that of each of its own terms."""
        index = LexicalIndex(character_bags([encoder_input(name.text) for name in names]))
        similarity = index.scores(character_bags(list(map(encoder_input, self.queries)))).T
        chosen = set(top_k(similarity, _RIVALS_PER_QUERY).ravel().tolist())
        by_term = defaultdict(list)
        for at, name in enumerate(names):
            by_term[name.term].append(at)
        for row, terms in zip(similarity, self.queries.values(), strict=True):
            chosen.update(max(by_term[term], key=row.__getitem__) for term in terms)
        terms = {names[at].term for at in chosen}
        return [
            n
            for at, n in enumerate(names)
            if n.term in terms and (at in chosen or n.kind == NameKind.LABEL)
        ]

    def __call__(self, model: TextEncoder) -> float:
        """The mean reciprocal rank of the queries' terms."""
        matcher = Matcher(self._ontology, self._names, model)
        ranking = LinkRanker.default().rank(
            matcher.shortlists([PhraseQuery(text) for text in self.queries])
        )
        right = matcher.belong_to(ranking.names, list(self.queries.values()))
        return float(np.mean(right.any(axis=1) / (1 + right.argmax(axis=1))))


def _has_content(text: str) -> bool:
    return bool(set(normalized_words(text)) - FUNCTION_WORDS)


def _first_words(definition: str) -> str:
    return encoder_input(" ".join(definition.split()[:_DEFINITION_WORDS]))
