"""English words that an encoder takes for alike, though swapping them reverses a name."""

from collections.abc import Collection, Iterator

from ontograft.link.words import form

_PAIRS = """left/right upper/lower inner/outer internal/external anterior/posterior
    superior/inferior proximal/distal dorsal/ventral medial/lateral front/back front/rear top/bottom
    north/south east/west northern/southern eastern/western male/female man/woman
    positive/negative plus/minus high/low large/small major/minor maximum/minimum long/short
    deep/superficial hot/cold wet/dry early/late start/end before/after input/output import/export
    indoor/outdoor acute/chronic benign/malignant increased/decreased ascending/descending
    afferent/efferent with/without primary/secondary public/private"""
_PREFIXES = (
    *(("", negation) for negation in ("non", "un", "in", "im", "ir", "ab", "anti", "de", "dis")),
    *(("hyper", "hypo"), ("micro", "macro"), ("pre", "post"), ("intra", "extra"), ("endo", "exo")),
    *(("intra", "inter"), ("supra", "infra"), ("over", "under"), ("up", "down")),
)
_SHORTEST_STEM = 5


def opposites(words: Collection[str]) -> Iterator[tuple[str, str]]:
    """The pairs of opposites among some forms of words.

    >>> list(opposites({"left", "right", "organic", "inorganic", "sect", "insect"}))
    [('left', 'right'), ('organic', 'inorganic')]
    """
    listed = (tuple(map(form, pair.split("/"))) for pair in _PAIRS.split())
    yield from ((one, other) for one, other in listed if one in words and other in words)
    for first, second in _PREFIXES:
        for word in words:
            stem = word.removeprefix(second)
            if stem != word and len(stem) >= _SHORTEST_STEM and first + stem in words:
                yield first + stem, word
