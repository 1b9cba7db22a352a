"""The one sentence splitter."""

from sentencex import get_sentence_boundaries


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """The start and end of each sentence, without the white space around it.

    >>> sentence_spans("E. coli grew (Fig. 2).  It then died.")
    [(0, 22), (24, 37)]
    """
    spans = []
    for found in get_sentence_boundaries(language, text):
        start, end = found["start_index"], found["end_index"]
        if sentence := text[start:end].lstrip():
            start = end - len(sentence)
            spans.append((start, start + len(sentence.rstrip())))
    return spans


def split_sentences(text: str, language: str = "en") -> list[str]:
    """The sentences of a text.

    >>> split_sentences("Miller et al. said so. We agree.")
    ['Miller et al. said so.', 'We agree.']
    """
    return [text[start:end] for start, end in sentence_spans(text, language)]
