"""The labelled phrases that `fit_link.py` learns from: releases, corpora and hidden names."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz import fuzz, process

from ontograft import Ontology
from ontograft.grounding.documents import DocumentContexts
from ontograft.grounding.examples import read_examples
from ontograft.grounding.grounder import Grounder
from ontograft.grounding.holdout import hold_out_names, sample
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.names import NameKind

FOLDS = 4
BUCKETS = 100
BUCKETS_PER_FOLD = 20
SYNONYMS_PER_FOLD = 200
LEAVES_PER_FOLD = 100
TYPOS_PER_FOLD = 8
MAX_FAMILY = 4
BRANCHES = 4
BRANCH_SIZES = range(20, 300)
FOREIGN_PER_BRANCH = 40
VALUE_SET_SIZES = (15, 30, 60, 120, 240)
KIN_PER_TERM = 2
MIN_TYPO_LETTERS = 6
# A larger ontology has enough synonyms in one fold, and each fold needs an index of its own.
MAX_NAMES_FOR_FOLDS = 20_000


@dataclass
class Phrases:
    """Phrases of one kind for one index, each with its terms and with the terms just above it."""

    kind: str
    matcher: Matcher
    queries: list
    terms: list
    above: list

    def __post_init__(self):
        rows = [
            n for n, query in enumerate(self.queries) if self.matcher.names.phrase(query.text).key
        ]
        self.queries, self.terms, self.above = (
            [column[row] for row in rows] for column in (self.queries, self.terms, self.above)
        )

    def damped_counts(self):
        """A text that comes n times counts as the root of n."""
        frequencies = Counter(query.text for query in self.queries)
        return np.array([frequencies[query.text] ** -0.5 for query in self.queries])


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def with_parents(ontology, ids):
    return set(ids).union(*(ontology.terms[id].parents for id in ids))


def two_above(ontology, ids):
    parents = {
        parent for id in ids if id in ontology.terms for parent in ontology.terms[id].parents
    }
    return with_parents(ontology, parents)


def later_ancestors(ontology, terms, edges):
    """For the label of each later term, the nearest old terms above it, and their parents."""
    parents = defaultdict(set)
    for edge in edges:
        parents[edge["query_id"]].add(edge["parent_id"])
    above = defaultdict(set)
    for term in terms:
        level = {term["id"]}
        while level := {parent for id in level for parent in parents.get(id, ())}:
            above[term["label"]] |= with_parents(ontology, level & ontology.terms.keys())
    return above


def release_phrases(folder, encoder):
    """The names that terms later gained, the labels of later terms, and hidden names."""
    ontology = Ontology.load(folder / "seed.obo.gz")
    grounder = Grounder(ontology, encoder)
    above = later_ancestors(
        ontology, read_tsv(folder / "terms.tsv"), read_tsv(folder / "parents.tsv")
    )
    rows = read_tsv(folder / "phrases.tsv")
    texts = [row["text"] for row in rows]
    terms = [set(filter(None, row["term_ids"].split("|"))) for row in rows]
    queries = list(map(PhraseQuery, texts))
    yield Phrases("release", grounder.matcher, queries, terms, [above[text] for text in texts])
    if rest := sorted({label for label in above if above[label]} - set(texts)):
        queries, none = list(map(PhraseQuery, rest)), [set()] * len(rest)
        yield Phrases("later", grounder.matcher, queries, none, [above[text] for text in rest])
    yield from hidden_names(grounder)


def corpus_phrases(folder, encoder):
    """A corpus's mentions in their documents, and its ontology's hidden names."""
    grounder = Grounder(Ontology.load(folder / "ontology.obo"), encoder)
    paths = (folder / f"phrases.{split}.jsonl" for split in ("train", "validation"))
    # The validation split serves only where there is no training split.
    records = read_examples(next(path for path in paths if path.exists()))
    docs = [record.doc for record in records]
    documents = DocumentContexts(
        lambda row: records[row].context, docs, grounder.matcher.dictionary
    )
    rows = {(r.text, r.doc, r.terms): row for row, r in enumerate(records)}.values()
    queries = [PhraseQuery(records[row].text, records[row].context, documents[row]) for row in rows]
    terms = [records[row].term_ids for row in rows]
    yield Phrases("corpus", grounder.matcher, queries, terms, [set()] * len(terms))
    yield from hidden_names(grounder)


def ontology_phrases(path, encoder):
    return hidden_names(Grounder(Ontology.load(path), encoder))


def hidden_names(grounder):
    """Exact synonyms that are taken out of the index, and the labels of leaves that are too.

    The last fold of a small ontology hides every synonym, since many taxonomies have none.
    """
    yield from value_sets(grounder, np.random.default_rng(1))
    random = np.random.default_rng(0)
    if len(grounder.names) > MAX_NAMES_FOR_FOLDS:
        yield from hidden_fold(grounder, range(BUCKETS_PER_FOLD), FOLDS, random)
        return
    for start in range(0, FOLDS * BUCKETS_PER_FOLD, BUCKETS_PER_FOLD):
        yield from hidden_fold(grounder, range(start, start + BUCKETS_PER_FOLD), 1, random)
    yield from hidden_fold(grounder, range(BUCKETS), 1, random)
    yield from small_branches(grounder, random)


def value_sets(grounder, random):
    """Flat lists of scattered terms, with their synonyms and the labels of their kin.

    A removed leaf leaves its siblings, whose rivalry gives it away. In such a list nothing does.
    Every other list is of bare labels.
    """
    ontology = grounder.ontology
    synonyms = defaultdict(list)
    for name in grounder.names:
        if name.kind == NameKind.EXACT and not name.via and is_in_words(name.text):
            synonyms[name.term].append(name.text)
    for number, size in enumerate(VALUE_SET_SIZES):
        ids = set(sample(sorted(synonyms), size // 2, random))
        ids.update(sample(sorted(ontology.terms), size - len(ids), random))
        terms = [replace(ontology.terms[id], parents=(), synonyms=()) for id in sorted(ids)]
        if number % 2 == 0:
            terms = [replace(term, definition="") for term in terms]
        matcher = Grounder(ontology.with_terms(terms), grounder.encoder).matcher
        named = [
            (text, id) for id in sorted(ids) for text in sample(synonyms.get(id, []), 1, random)
        ]
        yield from phrases_of("listed", matcher, [(text, {id}, set()) for text, id in named])
        kin = {
            other
            for id in sorted(ids)
            for other in sample(sorted(kin_of(ontology, id) - ids), KIN_PER_TERM, random)
        }
        rows = [(ontology.terms[id].label, set(), two_above(ontology, [id])) for id in sorted(kin)]
        yield from phrases_of("unlisted", matcher, rows)


def is_in_words(name):
    """A code or an abbreviation is not, and nothing in it says what it means."""
    return name[1:].islower() and not re.search(r"\d{4}", name)


def kin_of(ontology, id):
    """A term's parents and children, and the siblings whose labels are most like its own."""
    term = ontology.terms[id]
    siblings = {other for parent in term.parents for other in ontology.children(parent)} - {id}
    labels = {other: ontology.terms[other].label for other in sorted(siblings)}
    nearest = (
        other for _, _, other in process.extract(term.label, labels, scorer=fuzz.ratio, limit=3)
    )
    return {*term.parents, *sorted(ontology.children(id))[:3], *nearest} & ontology.terms.keys()


def phrases_of(kind, matcher, rows):
    """`Phrases` for any rows of a text, its terms and the terms above it."""
    if rows:
        texts, terms, above = zip(*rows, strict=True)
        yield Phrases(kind, matcher, list(map(PhraseQuery, texts)), terms, above)


def small_branches(grounder, random):
    """Branches as small ontologies of their own, with the nearest labels from outside them."""
    ontology = grounder.ontology
    roots = [id for id in sorted(ontology.terms) if len(ontology.descendants(id)) in BRANCH_SIZES]
    for root in sample(roots, BRANCHES, random):
        inside = set(ontology.branches([root]))
        branch = Grounder(
            ontology.with_terms(ontology.terms[id] for id in sorted(inside)), grounder.encoder
        )
        yield from hidden_fold(branch, range(BUCKETS // 2), 1, random)
        words = {word for phrase in branch.matcher.names.phrases for word in phrase.words}
        outside = [term.label for id, term in sorted(ontology.terms.items()) if id not in inside]
        near = [
            label for label in outside if words & set(grounder.matcher.names.phrase(label).words)
        ]
        if labels := sample(near, FOREIGN_PER_BRANCH, random):
            none = [set()] * len(labels)
            yield Phrases("foreign", branch.matcher, list(map(PhraseQuery, labels)), none, none)


def hidden_fold(grounder, buckets, scale, random):
    ontology = grounder.ontology
    exact = {(name.text, name.term) for name in grounder.names if name.kind == NameKind.EXACT}
    kept, hidden = hold_out_names(grounder.names, buckets)
    texts = [text for text in sorted(hidden) if any((text, id) in exact for id in hidden[text])]
    texts = sample(texts, SYNONYMS_PER_FOLD * scale, random)
    needed = set().union(*(hidden[text] for text in texts))
    leaves = [id for id in sorted(ontology.terms.keys() - needed) if not ontology.children(id)]
    removed = leaves_to_remove(
        ontology, leaves, min(LEAVES_PER_FOLD * scale, len(leaves) // 8), random
    )
    matcher = Matcher(
        ontology, [name for name in kept if name.term not in removed], grounder.encoder
    )

    labels = {id: term.label for id, term in sorted(ontology.terms.items())}
    misspelt = sample([id for id in labels if id not in removed], TYPOS_PER_FOLD, random)
    yield from phrases_of("synonym", matcher, [(text, hidden[text], set()) for text in texts])
    yield from phrases_of(
        "leaf", matcher, [(labels[id], set(), two_above(ontology, [id])) for id in sorted(removed)]
    )
    yield from phrases_of(
        "typo", matcher, [(with_typo(labels[id], random), {id}, set()) for id in misspelt]
    )


def leaves_to_remove(ontology, leaves, count, random):
    """Half are whole families, since a release often gives a leaf its first children."""
    free, removed = set(leaves), set()
    parents = sorted({parent for id in leaves for parent in ontology.terms[id].parents})
    for at in random.permutation(len(parents)):
        family = set(ontology.children(parents[at]))
        if family <= free and len(family) <= MAX_FAMILY and len(removed | family) <= count // 2:
            removed |= family
    return removed.union(sample(leaves, count - len(removed), random))


def with_typo(label, random):
    """A label with one letter of its longest word dropped, doubled or swapped with the next."""
    word = max(label.split(), key=len)
    if len(word) < MIN_TYPO_LETTERS:
        return label
    at = random.integers(1, len(word) - 1)
    first, second = word[at : at + 2]
    typed = random.choice([second, first + first + second, second + first])
    return label.replace(word, word[:at] + typed + word[at + 2 :], 1)
