"""Self-supervised examples for the ranker: an ontology's own names, held out of its index.

Synonyms are split by a hash of their words, so every spelling of a name falls on one side, and
the split needs no record. `train link` never sees two ranges of the buckets, so the ranker is
fitted, and a model is scored, on names that are new to the encoder.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ontograft.encoding import Encoder, TextEncoder
from ontograft.grounding.features import Shortlists
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.names import Name, NameKind, hash_bucket
from ontograft.grounding.ranker import LinkRanker
from ontograft.ontology import Ontology
from ontograft.training.record import TrainingRecord

JOB = "link"
RANKER_BUCKETS = range(6)
TEST_BUCKETS = range(6, 12)
_MAX_SYNONYMS = 1000
_MIN_EXAMPLES = 10
# How many terms are removed, for each held-out synonym.
_REMOVED_SHARE = 0.4


def is_tuned(encoder: Encoder) -> bool:
    """Whether `train link` tuned the encoder. Where it gained nothing, it left the base model."""
    return JOB in TrainingRecord.read(encoder.folder).jobs


def hold_out_names(names: Sequence[Name], buckets: range) -> tuple[list[Name], dict[str, set[str]]]:
    """Take out the names, other than labels, that are in some hash buckets.

    Returns:
        The names that stay, and the terms of each held-out text. A code or an abbreviation is in
        neither, since nothing in it says what it means; nor is an obsolete term's name.
    """
    kept = []
    held_out = defaultdict(set)
    for name in names:
        if name.kind == NameKind.LABEL or hash_bucket(name.text) not in buckets:
            kept.append(name)
        elif not name.via and (" " in name.text or name.text[1:].islower()):
            held_out[name.text].add(name.term)
    return kept, dict(held_out)


def sample(items: Sequence[str], count: int, random: np.random.Generator) -> list[str]:
    """Up to `count` of the items, in their own order."""
    return [items[index] for index in sorted(random.permutation(len(items))[:count])]


def synonym_examples(
    ontology: Ontology, names: Sequence[Name], encoder: TextEncoder, seed: int
) -> tuple[Shortlists, np.ndarray] | None:
    """Shortlists with their right candidates marked; None if there are too few synonyms.

    Held-out synonyms should find their terms, and the labels of removed leaves should find none.
    """
    random = np.random.default_rng(seed)
    phrases = [name for name in names if name.kind != NameKind.SENTENCE]
    kept, held_out = hold_out_names(phrases, RANKER_BUCKETS)
    answers = {text: held_out[text] for text in sample(sorted(held_out), _MAX_SYNONYMS, random)}
    if len(answers) < _MIN_EXAMPLES:
        return None

    needed = set().union(*answers.values())
    leaves = {
        name.text: name.term
        for name in kept
        if name.kind == NameKind.LABEL
        and name.term not in needed
        and not ontology.children(name.term)
    }
    count = min(int(len(answers) * _REMOVED_SHARE), len(leaves) // 10)
    removed = {leaves[label]: label for label in sample(sorted(leaves), count, random)}
    answers |= {label: set() for label in removed.values()}

    matcher = Matcher(ontology, [name for name in kept if name.term not in removed], encoder)
    # A text that is still a name would teach nothing.
    known = matcher.names.by_key
    texts = [
        text for text in answers if (key := matcher.names.phrase(text).key) and key not in known
    ]
    if len(texts) < _MIN_EXAMPLES:
        return None
    lists = matcher.shortlists([PhraseQuery(text) for text in texts])
    return lists, matcher.belong_to(lists.names, [answers[text] for text in texts])


def fit_ranker(
    ontology: Ontology, names: Sequence[Name], encoder: TextEncoder, seed: int
) -> LinkRanker:
    """The shipped ranker, fitted to the ontology's synonyms if it has enough."""
    examples = synonym_examples(ontology, names, encoder, seed)
    return LinkRanker.default().fit(*examples) if examples else LinkRanker.default()
