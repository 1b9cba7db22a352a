"""Finding spans in running text: names, and runs of words that are lexically near to one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ontograft.grounding.dictionary import Dictionary, Passage, Places
from ontograft.grounding.index import QueryBatch, SearchIndex
from ontograft.runtime.parallel import thread_map
from ontograft.text.languages import ENGLISH
from ontograft.text.words import FUNCTION_WORDS, is_sign

_MAX_PARAPHRASE_WORDS = 6
_RUNS_AT_ONCE = 1024


@dataclass(slots=True)
class WordSpan:
    """Some words of a passage, which skip others where a coordination shares a part.

    Attributes:
        places: The words' places in the passage.
        names: The names that it is, word for word; none for a paraphrase.
    """

    places: Places
    names: list[int] = field(default_factory=list)

    @property
    def gapped(self) -> bool:
        return self.places[-1] - self.places[0] >= len(self.places)


def exact_spans(passage: Passage, dictionary: Dictionary) -> list[WordSpan]:
    """The names in a passage, with those that a coordination leaves incomplete."""
    found = dict(dictionary.find(passage))
    if passage.has_abbreviations:
        found = dict(_names_with_abbreviations(passage, dictionary)) | found
    for elliptical, full in passage.coordinated():
        names = dictionary.lookup(passage, elliptical)
        # In "salt and apple juice", the salt is complete as it stands.
        unshared = tuple(at for at in elliptical if at not in full)
        if names and names != found.get(full) and (full in found or unshared not in found):
            found[elliptical] = names
    return [WordSpan(places, names) for places, names in found.items()]


def _names_with_abbreviations(
    passage: Passage, dictionary: Dictionary
) -> Iterator[tuple[Places, list[int]]]:
    """The names that hold an abbreviation as it is written, and more: "CNS neuron"."""
    plain = Passage(passage.text, dictionary.names.forms, {})
    for places, names in dictionary.find(plain):
        start, end = plain.offsets(places)
        own = passage.places(start, end)
        if (
            own
            and passage.starts[own[0]] != passage.starts[own[-1]]
            and own[-1] - own[0] < len(own)
        ):
            yield own, names


def paraphrase_spans(
    passages: Sequence[Passage],
    exact: Sequence[list[WordSpan]],
    index: SearchIndex,
    min_similarity: float,
) -> list[list[WordSpan]]:
    """For each passage, the runs that are near to a name. Of overlapping ones, a term's best."""
    words = list(dict.fromkeys(word for passage in passages for word in passage.words))
    searchable = index.searchable_words(words)
    runs = [
        [
            (places, passage.phrase(places))
            for places in _phrase_runs(passage, spans, _run_ends(passage, searchable, index))
        ]
        for passage, spans in zip(passages, exact, strict=True)
    ]
    texts = list(dict.fromkeys(text for own in runs for _, text in own))
    nearest = _nearest_terms(texts, index, min_similarity)

    paraphrases = []
    for own, spans in zip(runs, exact, strict=True):
        taken = {
            (at, index.names.names[name].term)
            for span in spans
            for name in span.names
            for at in span.places
        }
        near = [(*nearest[text], places) for places, text in own if text in nearest]
        kept = []
        for term, _, places in sorted(near, key=lambda run: -run[1]):
            claims = [(at, term) for at in places]
            if taken.isdisjoint(claims):
                taken.update(claims)
                kept.append(WordSpan(places))
        paraphrases.append(kept)
    return paraphrases


def _nearest_terms(
    texts: Sequence[str], index: SearchIndex, min_similarity: float
) -> dict[str, tuple[str, float]]:
    """The lexically nearest term and its similarity, for the texts that are near enough to one.

    This costs far less than encoding each text, and few texts pass it.
    """
    starts = range(0, len(texts), _RUNS_AT_ONCE)
    batches = (
        QueryBatch(list(map(index.names.phrase, texts[at : at + _RUNS_AT_ONCE])), index.thesaurus)
        for at in starts
    )
    results = thread_map(lambda batch: index.nearest_by_words(batch, 1), batches)
    return {
        texts[start + row]: (index.names.names[name].term, float(similarity))
        for start, found in zip(starts, results, strict=True)
        for row, name, similarity in zip(*found, strict=True)
        if similarity >= min_similarity
    }


def _run_ends(passage: Passage, searchable: set[str], index: SearchIndex) -> set[int]:
    """The places where a run may start or stop. Another word would only take it from a name.

    Two words may also be the halves of a name's word, as in "supra-auricular".
    """
    words = passage.words
    ends = {at for at, word in enumerate(words) if word in searchable}
    for at, (first, second) in enumerate(pairwise(words)):
        if first + second in index.thesaurus.ids:
            ends |= {at, at + 1}
    return {at for at in ends if words[at] not in FUNCTION_WORDS}


def _phrase_runs(passage: Passage, exact: Sequence[WordSpan], ends: set[int]) -> Iterator[Places]:
    """Runs between two of `ends` that could be noun phrases, other than those within a name."""
    words = passage.words
    runs = [places for places, _ in passage.coordinated()]
    for first in sorted(ends):
        runs += _runs_from(passage, first)
    named = [set(span.places) for span in exact]
    in_names = set().union(*named)
    full_words = {at for at in range(len(words)) if _is_full_word(passage, at)}
    for places in dict.fromkeys(runs):
        if (
            places[0] in ends
            and places[-1] in ends
            and not full_words.isdisjoint(places)
            and passage.is_whole(places)
            and not (places[0] in in_names and any(name.issuperset(places) for name in named))
        ):
            yield places


def _is_full_word(passage: Passage, at: int) -> bool:
    word = passage.words[at]
    return len(word) > 2 and not word.isdigit() and not is_sign(passage.written[at])


def _runs_from(passage: Passage, first: int) -> Iterator[Places]:
    """Runs that end in a content word, and cross nothing but prepositions and their articles."""
    words = passage.words
    for last in range(first, first + 2 * _MAX_PARAPHRASE_WORDS):
        if last > first and not passage.joined(last):
            return
        # The words of a written-out abbreviation share a start, and so count as one.
        if len(set(passage.starts[first : last + 1])) > _MAX_PARAPHRASE_WORDS:
            return
        if words[last] not in FUNCTION_WORDS:
            yield tuple(range(first, last + 1))
        elif words[last] not in ENGLISH.prepositions and (
            words[last] != "the" or words[last - 1] not in ENGLISH.prepositions
        ):
            return
