"""Features of each term in a flat list: its words, its vectors, and signs that it is general.

Generality is estimated without labels, from how words are distributed in the list and from a
linear probe of the encoder: the direction from specific words to general ones.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse

from ontograft.encoding import TextEncoder
from ontograft.hierarchy.arrays import normalize
from ontograft.hierarchy.mentions import MENTION_FEATURES, ROLES, PairValues, mutual_mentions
from ontograft.hierarchy.term_features import EncoderPair, TermFeatures
from ontograft.ontology import Term
from ontograft.ranking.topk import top_k
from ontograft.text.lexical import LexicalIndex
from ontograft.text.tokens import singular, stem, words

MAX_WORDS = 8
NO_WORD = -1
NEIGHBOURS = 16
SHORTLIST = 31
# The columns of `TermListFeatures.word_generality`. Each rises with how general a word is.
WORD_GENERALITY = ("frequency", "heads_modified", "times_as_head", "probe", "centrality")

_SUFFIX_LETTERS = 8
_NEIGHBOUR_TEMPERATURE = 0.15
_EXCLUDED = -9
# The list's size is a feature, up to this.
_LONG_LIST = 200
_CELLS_AT_ONCE = 1 << 22
# The roles in which a term's mentions by others are summed.
_COUNTED_MENTIONS = (
    "gloss_early",
    "gloss_heads_opening",
    "label_is_opening",
    "label_ends",
    "label_long",
)

# Model-written probes. Each general word stands beside specific ones of its own field, so that the
# fields cancel out.
_GENERAL_AND_SPECIFIC = """
    animal: otter, sparrow; vehicle: tractor, moped; tool: hammer, chisel;
    instrument: violin, oboe; disease: measles, gout; substance: sulfur, benzene;
    material: denim, plywood; food: pancake, mustard; person: bishop, jockey;
    building: mosque, barn; organism: yeast, fern; activity: jogging, knitting;
    emotion: envy, sorrow; document: invoice, passport; device: router, toaster;
    organ: kidney, spleen; process: rusting, osmosis; property: viscosity, hardness;
    phenomenon: monsoon, eclipse; institution: senate, orphanage;
    method: titration, bootstrapping; science: algebra, botany; unit: kelvin, furlong;
    object: comet, pebble; region: tundra, suburb; clothing: mitten, kilt;
    molecule: insulin, glucose; structure: viaduct, ribcage; occasion: wedding, regatta;
    equipment: crampon, tripod; system: metro, sonar; group: choir, flock;
    component: gasket, diode; product: shampoo, lipstick; art: sonnet, fresco;
    role: referee, donor; condition: fever, rust; language: swahili, fortran;
    shape: rhombus, helix; facility: harbour, gym
"""
_ABSTRACT_WORDS = (
    "entity thing object item",
    "type kind category class group",
    "process activity event action",
    "property quality attribute trait",
    "material substance structure part",
)


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors, epsilon=1e-6)


class GeneralityProbes:
    """Directions in any encoder's space that show how general a term is.

    Attributes:
        general: Points from specific words to general ones.
        abstract: A row for each group of abstract words, the first being "entity" and the like.
    """

    def __init__(self, encoder: TextEncoder) -> None:
        groups = [words(group) for group in _GENERAL_AND_SPECIFIC.split(";")]
        general = encoder.encode([group[0] for group in groups]).mean(axis=0)
        # The mean of unrelated words is what an encoder adds to every text.
        specific = [word for group in groups for word in group[1:]]
        self._background = encoder.encode(specific).mean(axis=0)
        self.general = self.centred(general)
        abstract = [encoder.encode(group.split()).mean(axis=0) for group in _ABSTRACT_WORDS]
        self.abstract = self.centred(np.stack(abstract))

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors whose cosines mean about the same whatever the encoder."""
        return unit_vectors(vectors - self._background)


class LabelWords:
    """The labels' words as ids. A word's singular and plural have one id.

    Attributes:
        vocabulary: By word, its shortest spelling.
        stems: By word, an id of its stem.
        suffixes: By word, the codes of its last letters, padded on the left with spaces.
        frequency: By word, the number of labels that have it.
        words: By term, its last `MAX_WORDS` words, padded on the left with `NO_WORD`.
        lengths: By term, how many of those it has.
        first: By term, its first word.
        head: By term, the word that its first phrase ends in.
        label_ids: By term, an id that terms with the same words share.
        core: By term, the longest other term that its label ends in, or else itself.
        modifier: Likewise for the start of its label: "leaf" for "leaf base".
        same_start_count: By term, how many labels share all its words but the last.
    """

    def __init__(self, features: TermFeatures) -> None:
        tokens = features.label_tokens
        spelt = [label or [""] for label in tokens.words]
        distinct = {word for label in spelt for word in label}
        longest_first = sorted(distinct, key=lambda word: (len(word), word), reverse=True)
        spellings = {singular(word): word for word in longest_first}
        word_ids = {form: id for id, form in enumerate(spellings)}
        labels = [tuple(word_ids[singular(word)] for word in label) for label in spelt]

        self.vocabulary = list(spellings.values())
        self.stems = _ids(map(stem, spellings))
        suffixes = (form[-_SUFFIX_LETTERS:].rjust(_SUFFIX_LETTERS) for form in spellings)
        self.suffixes = np.array([[ord(letter) for letter in suffix] for suffix in suffixes])
        self.frequency = np.bincount([word for label in labels for word in set(label)])

        padding = (NO_WORD,) * MAX_WORDS
        self.words = np.array([(padding + label)[-MAX_WORDS:] for label in labels])
        self.lengths = (self.words != NO_WORD).sum(axis=1)
        self.first = np.array([label[0] for label in labels])
        head_places = np.maximum(tokens.opening_lengths, 1) - 1
        self.head = np.array([label[at] for label, at in zip(labels, head_places, strict=True)])
        self.label_ids = _ids(labels)

        row_of = {label: row for row, label in enumerate(labels)}
        self.core = np.arange(len(labels))
        self.modifier = np.arange(len(labels))
        for row, label in enumerate(labels):
            for length in range(1, len(label)):
                self.core[row] = row_of.get(label[-length:], self.core[row])
                self.modifier[row] = row_of.get(label[:length], self.modifier[row])
        starts = Counter(label[:-1] for label in labels)
        self.same_start_count = np.array(
            [starts[label[:-1]] if len(label) > 1 else 0 for label in labels]
        )

    def modified_heads(self) -> sparse.csr_array:
        """A row for each word, with a 1 for each head word that it shares a label with."""
        row, place = np.nonzero((self.words != NO_WORD) & (self.words != self.head[:, None]))
        pairs = (self.words[row, place], self.head[row])
        size = len(self.vocabulary)
        return sparse.csr_array((np.ones(len(row), np.float32), pairs), (size, size)).sign()


class TermListFeatures:
    """What is known of each term in a list before any parent is chosen.

    Attributes:
        texts: The labels.
        labels: The labels' words.
        vectors: Centred vectors by field: those of `TermFeatures`, the label's "last" word, and
            the mean label of the term's "neighbours" and of the "family" that shares its head.
        word_vectors, word_generality, modified_heads: With a row for each word.
        mentions: Where the `nodes` are mentioned by the `queries`.
        neighbours: Each term's most similar others, with `neighbour_weights` that add up to 1.
        shortlists: Each term's candidate parents for the first round.
        term_features: A row for each term, whose columns `term_feature_names` names.
    """

    def __init__(self, terms: Sequence[Term], encoder: TextEncoder) -> None:
        self.size = len(terms)
        self.texts = [term.label for term in terms]
        features = TermFeatures(terms, EncoderPair(encoder))
        probes = GeneralityProbes(encoder)
        self.vectors = {field: probes.centred(rows) for field, rows in features.vectors.items()}
        self.labels = LabelWords(features)
        self.word_vectors = probes.centred(encoder.encode(self.labels.vocabulary))
        self.modified_heads = self.labels.modified_heads()
        self.word_generality = self._word_generality(probes)

        mentioned, mentioning, strengths = mutual_mentions(features)
        is_other = mentioned != mentioning
        self.mentions = PairValues(mentioned[is_other], mentioning[is_other], strengths[is_other])

        self.neighbours, self._similarities, self.shortlists = self._retrieve(features)
        gaps = self._similarities - self._similarities[:, :1]
        self.neighbour_weights = np.exp(gaps / _NEIGHBOUR_TEMPERATURE).astype(np.float32)
        self.neighbour_weights /= self.neighbour_weights.sum(axis=1, keepdims=True)

        label, head = self.vectors["label"], self.labels.head
        near = square_matrix(self.neighbours, self.neighbour_weights**0.5)
        self.vectors["last"] = self.word_vectors[self.labels.words[:, -1]]
        self.vectors["neighbours"] = unit_vectors(near @ label)
        self.vectors["family"] = unit_vectors(group_members(head) @ label)[head]

        columns = self._term_features(features, probes)
        self.term_feature_names = list(columns)
        self.term_features = np.column_stack(list(columns.values())).astype(np.float32)

    def _word_generality(self, probes: GeneralityProbes) -> np.ndarray:
        labels = self.labels
        centre = unit_vectors(self.vectors["label"].mean(axis=0))
        scaled_vectors = 5 * self.word_vectors  # So that cosines vary about as much as log counts.
        columns = {
            "frequency": np.log(labels.frequency),
            "heads_modified": np.log1p(self.modified_heads.sum(axis=1)),
            "times_as_head": np.log1p(np.bincount(labels.head, minlength=len(labels.vocabulary))),
            "probe": scaled_vectors @ probes.general,
            "centrality": scaled_vectors @ centre,
        }
        return np.column_stack([columns[name] for name in WORD_GENERALITY]).astype(np.float32)

    def _retrieve(self, features: TermFeatures) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each term's neighbours, their similarities, and its candidate parents."""
        label, full = self.vectors["label"], self.vectors["full"]
        head_bags, label_bags = features.bags["head"], features.bags["label"]
        head_index, label_index = LexicalIndex(head_bags), LexicalIndex(label_bags)
        in_gloss = self.mentions.values[:, : len(ROLES)].max(axis=1, initial=0)
        pairs = (self.mentions.queries, self.mentions.nodes)
        mentioned = sparse.csr_array((in_gloss, pairs), shape=(self.size, self.size))
        as_child = (label + 0.5 * self.vectors["head"] + 0.5 * self.vectors["genus"]) / 2
        neighbours, similarities, shortlists = [], [], []
        for rows in row_blocks(self.size):
            shared_head = head_index.scores(head_bags[rows]).T
            coverage = label_index.covered(label_bags[rows]).T
            similarity = full[rows] @ full.T + 0.3 * shared_head
            as_parent = as_child[rows] @ label.T + 0.2 * shared_head - 0.04 * self.labels.lengths
            as_parent += 0.4 * coverage**2 + mentioned[rows].toarray()
            diagonal = np.arange(len(rows)), rows
            similarity[diagonal] = _EXCLUDED
            as_parent[diagonal] = _EXCLUDED
            nearest = top_k(similarity, min(NEIGHBOURS, self.size - 1))
            neighbours.append(nearest)
            similarities.append(np.take_along_axis(similarity, nearest, axis=1))
            shortlists.append(top_k(as_parent, SHORTLIST))
        return np.vstack(neighbours), np.vstack(similarities), np.vstack(shortlists)

    def _term_features(
        self, features: TermFeatures, probes: GeneralityProbes
    ) -> dict[str, np.ndarray]:
        labels, vector = self.labels, self.vectors["label"]
        head, lengths = labels.head, labels.lengths
        is_word = labels.words != NO_WORD
        # A term's family is the terms with its head word.
        family_size = np.bincount(head)[head]
        shortest_by_head = np.full(len(labels.vocabulary), MAX_WORDS)
        np.minimum.at(shortest_by_head, head, lengths)
        extra_words = lengths - shortest_by_head[head]
        # A term is as general as its least general word.
        of_words = np.where(is_word[..., None], self.word_generality[labels.words], np.inf)
        generality = of_words.min(axis=1)
        best_by_head = np.full(self.word_generality.shape, -np.inf)
        np.maximum.at(best_by_head, head, generality)
        mention_sums = np.zeros((self.size, len(MENTION_FEATURES)), np.float32)
        np.add.at(mention_sums, self.mentions.nodes, self.mentions.values)
        log_mentions = dict(zip(MENTION_FEATURES, np.log1p(mention_sums).T, strict=True))
        log_frequencies = np.log(labels.frequency[labels.words]) * is_word
        spelt = features.label_tokens.words
        last_words = [label[-1] if label else "" for label in spelt]
        length_names = ("label", "label_opening", "gloss", "gloss_opening")
        itself = np.arange(self.size)
        return {
            "list_size": np.full(self.size, np.log(min(self.size, _LONG_LIST))),
            **named("words_in", length_names, features.length_features.T),
            "has_definition": features.gloss_tokens.lengths > 0,
            "letters": np.log1p([len(text) for text in self.texts]),
            "family_size": np.log(family_size),
            "first_word_frequency": np.log(labels.frequency[labels.first]),
            "same_start_count": np.log(labels.same_start_count + 1),
            "head_as_modifier": np.log(labels.frequency[head] / family_size),
            "shortest_in_family": np.log(family_size) * (extra_words == 0),
            "words_over_shortest": np.minimum(extra_words, 3),
            "mean_word_frequency": log_frequencies.sum(axis=1) / lengths,
            **{f"mentioned_{role}": log_mentions[role] for role in _COUNTED_MENTIONS},
            "hubness": np.log1p(np.bincount(self.neighbours.ravel(), minlength=self.size)),
            "nearest_similarity": self._similarities[:, 0],
            "mean_similarity": self._similarities.mean(axis=1),
            "centrality": vector @ unit_vectors(vector.mean(axis=0)),
            "cosine_to_neighbours": (vector * self.vectors["neighbours"]).sum(axis=1),
            "cosine_to_head": (vector * self.vectors["head"]).sum(axis=1),
            "general_probe": vector @ probes.general,
            "entity_probe": vector @ probes.abstract[0],
            "abstract_probe": (vector @ probes.abstract.T).max(axis=1),
            **named("head", WORD_GENERALITY[1:], self.word_generality[head, 1:].T),
            **named("least", WORD_GENERALITY, generality.T),
            **named("gap_in_family", WORD_GENERALITY, (generality - best_by_head[head]).T),
            "ends_in_a_term": labels.core != itself,
            "starts_with_a_term": labels.modifier != itself,
            "is_plural": np.array([singular(word) != word for word in last_words]),
            "has_digit": np.array([any(map(str.isdigit, text)) for text in self.texts]),
            "has_conjunction": np.array(["and" in label or "or" in label for label in spelt]),
        }


def named(prefix: str, names: Iterable[str], arrays: np.ndarray) -> dict[str, np.ndarray]:
    """The arrays along the first axis, as features named "prefix_name"."""
    return {f"{prefix}_{name}": array for name, array in zip(names, arrays, strict=True)}


def row_blocks(size: int) -> list[np.ndarray]:
    """The rows of a square matrix, in parts that are small enough to hold in memory."""
    return np.array_split(np.arange(size), size**2 // _CELLS_AT_ONCE + 1)


def square_matrix(columns: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    """A sparse square matrix from equally many columns and values for each row."""
    size, width = columns.shape
    rows = np.repeat(np.arange(size), width)
    return sparse.csr_array((values.ravel(), (rows, columns.ravel())), shape=(size, size))


def group_members(groups: np.ndarray) -> sparse.csr_array:
    """From each term's group, a row for each group with a 1 for each of its terms."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def _ids(values: Iterable[Hashable]) -> np.ndarray:
    """A number for each value, which equal values share."""
    ids: dict[Hashable, int] = {}
    return np.array([ids.setdefault(value, len(ids)) for value in values])
