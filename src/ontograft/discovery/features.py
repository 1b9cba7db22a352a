"""Named features of a pair of terms, for scoring the second as the parent of the first.

They read only the two terms' own texts. Each is an array by child and by parent on that child's
shortlist.
"""

import numpy as np

from ontograft.discovery.term_list import (
    NO_WORD,
    WORD_GENERALITY,
    LabelWords,
    TermListFeatures,
    named,
)
from ontograft.hierarchy.mentions import MENTION_FEATURES

Features = dict[str, np.ndarray]

# Each is the cosine between a field of the child and a field of the parent.
_VIEWS = (
    ("label", "label"),
    ("head", "label"),
    ("label", "head"),
    ("head", "head"),
    ("genus", "label"),
    ("label", "genus"),
    ("genus", "genus"),
    ("full", "full"),
    ("neighbours", "label"),
    ("label", "neighbours"),
    ("family", "label"),
    ("last", "last"),
)
# The roles in which it counts that the parent mentions the child.
_REVERSE_MENTIONS = (
    "gloss_early",
    "gloss_heads_opening",
    "gloss_long",
    "label_is_opening",
    "label_ends",
)
# These features are also given as the gap to their best value on the shortlist.
_WITH_GAPS = (
    "cosine_label_label",
    "cosine_head_label",
    "cosine_genus_label",
    "mentions_gloss_early",
    "mentions_label_ends",
)


def pair_features(terms: TermListFeatures, rows: np.ndarray, parents: np.ndarray) -> Features:
    """The features from the texts of each of `rows` and of the `parents` on its shortlist."""
    children = np.broadcast_to(rows[:, None], parents.shape)

    def strengths(mentioned: np.ndarray, mentioning: np.ndarray) -> Features:
        values = terms.mentions.lookup(mentioned.ravel(), mentioning.ravel())
        return dict(zip(MENTION_FEATURES, values.T.reshape(-1, *parents.shape), strict=True))

    features = {f"mentions_{role}": value for role, value in strengths(parents, children).items()}
    by_parent = strengths(children, parents)
    features |= {f"mentioned_{role}": by_parent[role] for role in _REVERSE_MENTIONS}
    for child_field, parent_field in _VIEWS:
        vectors = terms.vectors[child_field][rows], terms.vectors[parent_field][parents]
        features[f"cosine_{child_field}_{parent_field}"] = row_cosines(*vectors)
    is_other = parents != children
    for name in _WITH_GAPS:
        best = features[name].max(axis=1, keepdims=True, where=is_other, initial=-1)
        features[f"gap_{name}"] = features[name] - best
    features |= _word_overlap(terms, rows[:, None], parents)
    features |= _word_similarity(terms, rows, parents)
    return features


def row_cosines(children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Between each child's vector and those of the parents on its shortlist."""
    return (parents @ children[:, :, None])[..., 0]


def _word_overlap(terms: TermListFeatures, child: np.ndarray, parent: np.ndarray) -> Features:
    """Which words the two labels share. The parent's own are *missing*, the child's own *extra*."""
    labels = terms.labels
    child_words, parent_words = labels.words[child], labels.words[parent]
    child_length, parent_length = labels.lengths[child], labels.lengths[parent]
    child_head, parent_head = labels.head[child], labels.head[parent]
    child_last, parent_last = child_words[..., -1], parent_words[..., -1]
    in_child, in_parent = child_words != NO_WORD, parent_words != NO_WORD

    def equal_pairs(of_child: np.ndarray, of_parent: np.ndarray) -> np.ndarray:
        return (of_child[..., :, None] == of_parent[..., None, :]) & are_words

    are_words = in_child[..., :, None] & in_parent[..., None, :]
    same_word = equal_pairs(child_words, parent_words)
    same_stem = equal_pairs(labels.stems[child_words], labels.stems[parent_words])
    is_missing = in_parent & ~same_word.any(axis=-2)
    is_extra = in_child & ~same_word.any(axis=-1)
    missing, extra = is_missing.sum(axis=-1), is_extra.sum(axis=-1)
    same_head, same_last = child_head == parent_head, child_last == parent_last
    narrows = (missing == 0) & (extra > 0) & (same_head | same_last)
    longest_narrowed = np.where(narrows, parent_length, 0).max(axis=1, keepdims=True)
    shared_ending = _trailing_matches((child_words == parent_words) & in_parent)
    is_letter = labels.suffixes[parent_head] != ord(" ")
    same_letter = (labels.suffixes[child_head] == labels.suffixes[parent_head]) & is_letter
    shared_suffix = np.where(same_head, 0, _trailing_matches(same_letter))
    is_parallel = same_last & (missing > 0)
    return {
        "none_missing": missing == 0,
        "one_missing": missing == 1,
        "none_extra": extra == 0,
        "one_extra": extra == 1,
        "share_missing": missing / parent_length,
        "share_extra": extra / child_length,
        "same_head": same_head,
        "same_last_word": same_last,
        "ends_in_parents_head": parent_head == child_last,
        "parent_ends_in_head": child_head == parent_last,
        "narrows": narrows,
        "narrows_longest": narrows & (parent_length == longest_narrowed),
        "narrows_any": (longest_narrowed > 0) & (parent != child),
        "shared_ending_share": shared_ending / parent_length,
        "shared_ending_words": np.minimum(shared_ending, 3),
        "parent_ends_in_label": shared_ending == child_length,
        "no_stem_missing": (in_parent & ~same_stem.any(axis=-2)).sum(axis=-1) == 0,
        "same_head_stem": labels.stems[child_head] == labels.stems[parent_head],
        "has_parents_head": (child_words == parent_head[..., None]).any(axis=-1),
        "parent_has_head": (parent_words == child_head[..., None]).any(axis=-1),
        "same_first_word": labels.first[child] == labels.first[parent],
        "parent_is_modifier": labels.modifier[child] == parent,
        **_word_substitution(terms, child_words, parent_words, is_extra, is_missing, is_parallel),
        # As "blackbird" is of "bird".
        "is_compound": (shared_suffix > 2) & (shared_suffix == is_letter.sum(axis=-1)),
        "shared_suffix": np.minimum(shared_suffix, 6) / 6,
    }


def rarest_word(labels: LabelWords, words: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Along the last axis, the rarest of the words that are `among` those wanted."""
    place = np.where(among, labels.frequency[words], np.inf).argmin(axis=-1)
    words = np.broadcast_to(words, among.shape)
    return np.take_along_axis(words, place[..., None], axis=-1)[..., 0]


def _word_substitution(
    terms: TermListFeatures,
    child_words: np.ndarray,
    parent_words: np.ndarray,
    is_extra: np.ndarray,
    is_missing: np.ndarray,
    is_parallel: np.ndarray,
) -> Features:
    """Whether the rarest word that only the parent has is more general than the child's.

    A parallel parent ends in the child's last word, and has a word of its own.
    """
    old_word = rarest_word(terms.labels, child_words, is_extra)
    new_word = rarest_word(terms.labels, parent_words, is_missing)
    has_new = is_missing.any(axis=-1)
    has_both = has_new & is_extra.any(axis=-1)
    of_new = np.moveaxis(terms.word_generality[new_word], -1, 0)
    of_old = np.moveaxis(terms.word_generality[old_word], -1, 0)
    best = of_new.max(axis=-1, keepdims=True, where=is_parallel, initial=-9)
    # Distributional inclusion: a general word modifies the heads that its kinds do, and more.
    old_heads = terms.modified_heads[old_word.ravel()]
    new_heads = terms.modified_heads[new_word.ravel()]
    shared = (old_heads * new_heads).sum(axis=1)
    inclusion = {
        "shared_heads": np.log1p(shared),
        "share_of_old_heads": shared / (old_heads.sum(axis=1) + 1),
        "share_of_new_heads": shared / (new_heads.sum(axis=1) + 1),
    }
    return {
        **named("new_word", WORD_GENERALITY, of_new * has_new),
        **named("new_word_gain", WORD_GENERALITY, (of_new - of_old) * (has_both & is_parallel)),
        **named("new_word_gap", WORD_GENERALITY, (of_new - best) * is_parallel),
        **{name: value.reshape(has_both.shape) * has_both for name, value in inclusion.items()},
    }


def _word_similarity(terms: TermListFeatures, rows: np.ndarray, parents: np.ndarray) -> Features:
    """The cosines between the words that the two labels do not share, each with its best match."""
    child_words, parent_words = terms.labels.words[rows], terms.labels.words[parents]
    distinct, which = np.unique(parent_words, return_inverse=True)
    vectors = terms.word_vectors
    products = vectors[child_words.ravel()] @ vectors[distinct].T
    by_distinct = products.reshape(*child_words.shape, -1).transpose(0, 2, 1)
    # The axes are the child, the parent, the parent's word and the child's word.
    cosines = by_distinct[np.arange(len(rows))[:, None, None], which.reshape(parent_words.shape)]
    same_word = parent_words[..., :, None] == child_words[:, None, None, :]
    is_missing = (parent_words != NO_WORD) & ~same_word.any(axis=-1)
    is_extra = (child_words != NO_WORD)[:, None] & ~same_word.any(axis=-2)
    cosines = cosines * (is_missing[..., :, None] & is_extra[..., None, :])
    of_missing, of_extra = cosines.max(axis=-1), cosines.max(axis=-2)
    return {
        "missing_mean_cosine": of_missing.sum(axis=-1) / np.maximum(is_missing.sum(axis=-1), 1),
        "missing_least_cosine": np.where(is_missing, of_missing, 1).min(axis=-1),
        "extra_mean_cosine": of_extra.sum(axis=-1) / np.maximum(is_extra.sum(axis=-1), 1),
    }


def _trailing_matches(matches: np.ndarray) -> np.ndarray:
    """How many entries in a row are true at the end of the last axis."""
    return np.cumprod(matches[..., ::-1], axis=-1).sum(axis=-1)
