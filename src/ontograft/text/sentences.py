"""Splitting text into sentences, by the rules of sentencex, and long sentences into windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sentencex import get_sentence_boundaries

from ontograft.text.forms import WordForms
from ontograft.text.words import FUNCTION_WORDS

# sentencex takes quadratic time in a paragraph with no spaces or with open quotes, and stops all
# other threads meanwhile. So it gets this many characters at a time.
_PIECE = 8000
# What follows a full stop decides whether it ends a sentence, so the end of a piece is read again.
_OVERLAP = 2000
_MIN_CONTENT_WORDS = 7
_MIN_CONTENT_WORDS_WITH_FULL_STOP = 3
_ENGLISH_FORMS = WordForms()


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """The start and end of each sentence, without the white space around it.

    >>> sentence_spans("E. coli grew (Fig. 2).  It then died.")
    [(0, 22), (24, 37)]
    """
    spans = []
    for start, end in pairwise([0, *_sentence_ends(text, language)]):
        if sentence := text[start:end].lstrip():
            start = end - len(sentence)
            spans.append((start, start + len(sentence.rstrip())))
    return spans


def _sentence_ends(text: str, language: str) -> Iterator[int]:
    """A piece ends with a paragraph if it can, so that only overlong paragraphs are cut."""
    start = 0
    while len(text) - start > _PIECE:
        found = get_sentence_boundaries(language, text[start : start + _PIECE])
        breaks = (each["end_index"] for each in found if each["is_paragraph_break"])
        limit = max(breaks, default=_PIECE - _OVERLAP)
        ends = [start + each["end_index"] for each in found if each["end_index"] <= limit]
        yield from ends
        start = ends[-1] if ends else _word_edge(text, start + limit, _OVERLAP)
    yield from (
        start + each["end_index"] for each in get_sentence_boundaries(language, text[start:])
    )


def split_sentences(text: str, language: str = "en") -> list[str]:
    """The sentences of a text.

    >>> split_sentences("Miller et al. said so. We agree.")
    ['Miller et al. said so.', 'We agree.']
    """
    return [text[start:end] for start, end in sentence_spans(text, language)]


@dataclass(frozen=True, slots=True)
class Window:
    """A piece of a text. Only what starts in `own` belongs to it; the rest is overlap."""

    start: int
    end: int
    own: range


def windows(text: str, language: str = "en", size: int = 600) -> list[Window]:
    """A short text whole, and a long one by sentences, of which overlong ones overlap.

    >>> [(w.start, w.end) for w in windows("Tea. " + "Very " * 5 + "long", size=20)]
    [(0, 4), (5, 25), (15, 34)]
    """
    if len(text) <= size:
        return [Window(0, len(text), range(len(text)))]
    found = []
    for first, last in sentence_spans(text, language):
        start = own = first
        while last - start > size:
            # Windows overlap by half, and the middle of the overlap parts what they own.
            end = _word_edge(text, start + size, size // 8)
            cut = _word_edge(text, start + size * 3 // 4, size // 8)
            found.append(Window(start, end, range(own, cut)))
            start = _word_edge(text, start + size // 2, size // 8)
            own = cut
        found.append(Window(start, last, range(own, last)))
    return found


def _word_edge(text: str, place: int, reach: int) -> int:
    """The start of the word at a place, if that is within reach."""
    return next((at for at in range(place, place - reach, -1) if text[at - 1].isspace()), place)


def is_sentence(text: str, forms: WordForms = _ENGLISH_FORMS) -> bool:
    """Whether a text is too long to be a name, or ends as a sentence does.

    >>> is_sentence("Apples brown quickly."), is_sentence("absence of the middle phalanx")
    (True, False)
    """
    words = forms.whole_words(text)
    content_words = sum(word not in FUNCTION_WORDS and not word.isdigit() for word in words)
    if text.rstrip().endswith((".", "?", "!")):
        return content_words >= _MIN_CONTENT_WORDS_WITH_FULL_STOP
    return content_words >= _MIN_CONTENT_WORDS
