"""The third step: synthetic sentences for the terms that have the fewest examples.

They come from templates or from a language model. A model's sentence is kept only if it holds one
of the term's names, or if `link` finds the term in it.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from random import Random

from ontograft.dataset.generators import (
    parse_sentences,
    prompt_for,
    surface_forms,
    template_sentences,
)
from ontograft.dataset.records import (
    Record,
    RecordTerm,
    sentence_key,
    synthetic_record,
    write_records,
)
from ontograft.errors import OntograftError, OptionError, option
from ontograft.export import check_outputs
from ontograft.link import Link, Linker, read_examples
from ontograft.llm import LanguageModel
from ontograft.ontology import Branches, Ontology, Term
from ontograft.runtime.files import FilePath
from ontograft.tables import table_format
from ontograft.text.languages import ENGLISH
from ontograft.text.tokens import singular, words

logger = logging.getLogger(__name__)

_TRIES_PER_SENTENCE = 5
_SMALL_WORDS = ENGLISH.articles | ENGLISH.ignored_in_names
# A paraphrase counts if its term is among this many candidates, with this confidence.
_CANDIDATES = 10
_MIN_CONFIDENCE = 0.5


def synthesize(
    ontology: Ontology,
    output: FilePath | None = None,
    *,
    examples: Sequence[FilePath] = (),
    per_term: int = 3,
    terms: int | None = None,
    under: Branches = None,
    llm: LanguageModel | None = None,
    model: FilePath | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> list[Record]:
    """Write sentences that bring each term up to `per_term` examples.

    Args:
        ontology: The ontology that the terms are from.
        output: A file to write the records to.
        examples: Marked sheets, records or other labelled texts, whose sentences count already.
        per_term: How many examples each term should have.
        terms: Serve only this many terms, those with the fewest examples.
        under: Serve only these terms, by id or label, and those below them.
        llm: The language model that writes the sentences. Without one, templates are filled.
        model: The encoder that judges whether a paraphrase is about its term.
        seed: Decides the order among terms, and the sentences.
        format: The file's format. Without `output`, it is written to standard output.
        encoding: The code page of examples that are neither UTF-8 nor UTF-16.
        force: Replace an output that holds marks or decisions.

    Returns:
        A record for each new sentence, with its one positive term.

    Raises:
        OptionError: If the ontology is not in English and there is no `llm`.
        UnknownTermError: If `under` names no single term.
        OntograftError: If every term has enough examples, or no sentence was usable.

    >>> from ontograft import example
    >>> [record] = synthesize(Ontology.load(example.ONTOLOGY), under="lemon", per_term=1)
    >>> record.source, record.positive_terms[0].term
    ('synthetic', 'lemon')
    """
    table_format(output, format)
    check_outputs([output], [*examples, *ontology.sources], force=force)
    shortfalls, seen = _shortfalls(ontology, examples, per_term, terms, under, seed, encoding)
    if llm is None:
        drafts = _from_templates(shortfalls, ontology, seed)
    else:
        drafts = _from_model(shortfalls, ontology, llm, model, seed)
    records: list[Record] = []
    duplicates = short = 0
    for term, need in shortfalls.items():
        for text in drafts[term]:
            if (key := sentence_key(text)) in seen:
                duplicates += 1
                continue
            seen.add(key)
            records.append(synthetic_record(len(records), text, [RecordTerm(term.label, term.id)]))
            need -= 1
            if need == 0:
                break
        if need > 0:
            short += 1
    logger.info(
        "Sentences: %d, for %d terms (%d duplicates dropped; %d terms are still short)",
        len(records),
        len(shortfalls),
        duplicates,
        short,
    )
    if not records:
        cause = (
            "no sentence was usable"
            if shortfalls
            else f"every term has {per_term} examples already"
        )
        raise OntograftError(f"nothing to write: {cause}")
    if output is not None or format is not None:
        write_records(records, output, format)
    return records


def count_requests(
    ontology: Ontology,
    llm: LanguageModel,
    *,
    examples: Sequence[FilePath] = (),
    per_term: int = 3,
    terms: int | None = None,
    under: Branches = None,
    seed: int = 0,
    encoding: str | None = None,
) -> int:
    """How many requests `synthesize` would send to `llm`. Nothing is sent.

    The arguments and errors are those of `synthesize`. Requests whose replies are cached do not
    count.
    """
    shortfalls, _ = _shortfalls(ontology, examples, per_term, terms, under, seed, encoding)
    return llm.announce(_prompts(shortfalls, ontology), seed=seed)


def _shortfalls(
    ontology: Ontology,
    examples: Sequence[FilePath],
    per_term: int,
    max_terms: int | None,
    under: Branches,
    seed: int,
    encoding: str | None,
) -> tuple[dict[Term, int], set[str]]:
    """How many sentences each term lacks, the neediest first; and the sentences that exist."""
    texts = [text for path in examples for text in read_examples(path, encoding=encoding)]
    pairs = {
        (term.id, sentence_key(text.text))
        for text in texts
        for tag in text.terms
        if (term := ontology.replacement(ontology.id(tag.id)))
    }
    counts = Counter(id for id, _ in pairs)
    terms = [ontology.terms[id] for id in ontology.branches(under)]
    short_terms = [term for term in terms if counts[term.id] < per_term and surface_forms(term)]
    # Each term has its own draw, so that a larger run repeats a smaller one's requests.
    short_terms.sort(key=lambda term: (counts[term.id], Random(f"{seed} {term.label}").random()))
    shortfalls = {term: per_term - counts[term.id] for term in short_terms[:max_terms]}
    return shortfalls, {sentence_key(text.text) for text in texts}


def _from_templates(
    shortfalls: Mapping[Term, int], ontology: Ontology, seed: int
) -> Mapping[Term, Iterable[str]]:
    if ontology.language.partition("-")[0] != "en":
        raise OptionError(
            f"the templates are in English; for another language, use {option('llm')}"
        )
    return {
        term: islice(template_sentences(term, ontology, seed), need * _TRIES_PER_SENTENCE)
        for term, need in shortfalls.items()
    }


def _from_model(
    shortfalls: Mapping[Term, int],
    ontology: Ontology,
    llm: LanguageModel,
    model: FilePath | None,
    seed: int,
) -> Mapping[Term, Iterable[str]]:
    """The model's sentences for each term, without those that miss their term."""
    replies = llm.ask(_prompts(shortfalls, ontology), parse_sentences, seed=seed)
    drafts = {term: texts or [] for term, texts in zip(shortfalls, replies, strict=True)}
    unnamed = [
        (t, text) for t, texts in drafts.items() for text in texts if not mentions_term(t, text)
    ]
    texts = [text for _, text in unnamed]
    links = Linker(ontology, model).link(texts, k=_CANDIDATES) if texts else []
    missed = {
        (term, text)
        for (term, text), link in zip(unnamed, links, strict=True)
        if not _is_linked(term, link)
    }
    logger.info("Sentences dropped because they miss their term: %d", len(missed))
    return {t: [text for text in texts if (t, text) not in missed] for t, texts in drafts.items()}


def _is_linked(term: Term, link: Link) -> bool:
    """Whether the term is the sentence's match, or likely one of its other terms."""
    return any(
        candidate.confidence >= _MIN_CONFIDENCE or candidate.term_id == link.linked_id
        for candidate in link.candidates
        if candidate.term_id == term.id
    )


def _prompts(shortfalls: Mapping[Term, int], ontology: Ontology) -> list[str]:
    return [prompt_for(term, need, ontology) for term, need in shortfalls.items()]


def mentions_term(term: Term, text: str) -> bool:
    """Whether the words of one of the term's names stand together in the text, in any order.

    >>> seed = Term("EX:1", "acorn, dehulled (feed)")
    >>> mentions_term(seed, "dehulled acorns"), mentions_term(seed, "whole acorns")
    (True, False)
    """
    found = [singular(word) for word in words(text)]
    for name in surface_forms(term):
        # The synonym "AN" is not the word "an".
        if len(name) <= 2 or (name.isupper() and len(name) <= 5):
            if re.search(rf"(?<!\w){re.escape(name)}s?(?!\w)", text):
                return True
            continue
        # The name's words must lie in a window that has room for two others.
        wanted = set(map(singular, words(name))) - _SMALL_WORDS
        width = len(words(name)) + 2
        if wanted and any(wanted <= {*found[at : at + width]} for at in range(len(found))):
            return True
    return False
