"""Two sources of synthetic sentences about a term: templates, and a language model.

Templates are filled at random with the term's names, definition and relations. They are in
English, and belong to no field of science. For a language model, this module writes the prompt and
parses the reply.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from ontograft.llm import Reply
from ontograft.ontology import Ontology, Term
from ontograft.text.sentences import split_sentences
from ontograft.text.tokens import humanize

_MOST_DEFINITION_WORDS = 40
_CITED_ID = re.compile(r" ?\([A-Za-z]+[:_] ?\d+\)")
_QUALIFIER = re.compile(r" \([^()]*\)\Z")
# No verb agrees with the name, so that the templates suit plural names too.
_PLAIN_TEMPLATES = (
    "we examined the {name} {setting}",
    "this study describes the {name} {setting}",
    "little is known about the {name} {setting}",
    "differences in the {name} were found {setting}",
    "the role of the {name} remains unclear",
    "changes in the {name} were recorded {setting}",
    "data on the {name} were collected {setting}",
    "earlier reports on the {name} could not be confirmed {setting}",
    "no effect on the {name} was seen {setting}",
    "the analysis focused on the {name} and on related factors",
    "we propose a method for assessing the {name} {setting}",
    "several factors are associated with the {name} {setting}",
    "these results shed new light on the {name}",
    "a detailed description of the {name} is given",
    "the importance of the {name} has often been overlooked",
    "variation in the {name} was large {setting}",
    "evidence for the involvement of the {name} was obtained {setting}",
    "further work on the {name} is needed to explain this pattern",
    "particular attention was paid to the {name} {setting}",
    "our observations of the {name} agree with previous findings",
)
_DEFINITION_TEMPLATES = (
    "we studied the {name}, {definition}, {setting}",
    "this paper deals with the {name} ({definition})",
    "by {name} we mean {definition}",
    "new data are presented on the {name}, that is, {definition}",
    "the term {name} refers to {definition}",
    "interest has grown in the {name}, defined as {definition}",
)
_SYNONYM_TEMPLATES = (
    "we analysed the {name}, also called {other}, {setting}",
    "results for the {name} ({other}) are reported {setting}",
    "studies of the {name}, or {other}, are still scarce",
)
_PARENT_TEMPLATES = (
    "as one kind of {parent}, the {name} received close attention",
    "among the types of {parent}, we concentrated on the {name}",
    "the {name} and other forms of {parent} were compared {setting}",
)
_RELATION_TEMPLATES = (
    "we considered the {name} in relation to the {neighbour}",
    "work on the {neighbour} led us to examine the {name} {setting}",
)
_CONNECTIVES = (
    "However, ",
    "In addition, ",
    "Overall, ",
    "Here, ",
    "Finally, ",
    "In this context, ",
    "Notably, ",
)
_OPENINGS = ("",) * 6 + _CONNECTIVES  # Nearly half of the sentences have none.
_SETTINGS = (
    "in all samples",
    "under controlled conditions",
    "over a period of two years",
    "in three independent experiments",
    "in both groups",
    "after treatment",
    "across sites",
    "in a large survey",
    "at several stages",
    "with two different methods",
    "in most cases",
    "in the second series of trials",
    "at the end of the study",
    "in comparison with controls",
)


def surface_forms(term: Term) -> list[str]:
    """The label and the exact synonyms, as they would stand in a sentence.

    >>> surface_forms(Term("EX:1", "dehulled_acorn (feed)"))
    ['dehulled acorn']
    """
    texts = (term.label, *(synonym.text for synonym in term.synonyms if synonym.scope == "exact"))
    return list(dict.fromkeys(filter(None, (_QUALIFIER.sub("", humanize(t)) for t in texts))))


def plain_definition(term: Term) -> str:
    """The definition without the ids that some ontologies put after each name.

    >>> plain_definition(Term("EX:1", "tepal", "A part of a flower (PO:0009046)."))
    'A part of a flower.'
    """
    return _CITED_ID.sub("", " ".join(term.definition.split()))


def template_sentences(term: Term, ontology: Ontology, seed: int) -> Iterator[str]:
    """Sentences without end, which go through the term's names in turn. They may repeat."""
    rng = Random(f"{seed} {term.label} {term.definition}")
    names = surface_forms(term)
    fillers = (r.filler for r in term.restrictions if r.filler in ontology.terms)
    choices = {
        "definition": _defining_phrase(term),
        "parent": sorted(humanize(ontology.terms[id].label) for id in term.parents),
        "neighbour": sorted(humanize(ontology.terms[id].label) for id in fillers),
        "setting": _SETTINGS,
    }
    while names:
        for name in names:
            others = [other for other in names if other.casefold() != name.casefold()]
            weights = {
                _PLAIN_TEMPLATES: 4,
                _DEFINITION_TEMPLATES: 3 if choices["definition"] else 0,
                _SYNONYM_TEMPLATES: 1 if others else 0,
                _PARENT_TEMPLATES: 1 if choices["parent"] else 0,
                _RELATION_TEMPLATES: 1 if choices["neighbour"] else 0,
            }
            [templates] = rng.choices(list(weights), list(weights.values()))
            template = rng.choice(templates)
            options = {**choices, "other": others}
            slots = {slot: rng.choice(texts) for slot, texts in options.items() if texts}
            text = rng.choice(_OPENINGS) + template.format(name=name, **slots)
            yield f"{text[0].upper()}{text[1:]}."


def _defining_phrase(term: Term) -> list[str]:
    """The definition's first sentence, if it is a short noun phrase."""
    first = "".join(split_sentences(plain_definition(term))[:1]).rstrip(".")
    if not re.match(r"(an?|the|any) ", first, re.IGNORECASE):
        return []
    return [first[0].lower() + first[1:]] if len(first.split()) <= _MOST_DEFINITION_WORDS else []


# Asking a language model

_SENTENCE_LENGTHS = range(5, 81)
# Bullets, numbers and letters, and the prompt's own words as headings. "A. thaliana" has none.
_LIST_MARK = re.compile(
    r"\A(?:(?:[-*•]|(?:sentence )?\d+[.):]|[a-z]\)|(?:sentence|method|finding)s?(?: \d+)?:)\s+)+",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"(\*\*?)([^\s*][^*]*)\1")
_QUOTED = re.compile(r'\A["“](.*)["”],?\Z')
# How a model's remarks to the user, or its echoes of the prompt, begin.
_CHATTER = re.compile(
    r"(?:sure|certainly|of course|here (?:is|are)|here's|i (?:hope|can|cannot|am|apologi[sz]e)|"
    r"i['\u2019]m|as an ai|let me|sorry|okay|alright|hmm|the user (?:wants|is asking)|"
    r"definition:|term:|also called:|a kind of:)(?!\w)",
    re.IGNORECASE,
)


def prompt_for(term: Term, count: int, ontology: Ontology) -> str:
    """The prompt that asks for `count` sentences about a term."""
    label, *synonyms = surface_forms(term)
    facts = {
        "Term": term.label,
        "Also called": "; ".join(synonyms[:5]),
        "A kind of": "; ".join(ontology.terms[id].label for id in term.parents[:3]),
        "Definition": plain_definition(term),
    }
    noun = "sentences" if count > 1 else "sentence"
    language = "" if ontology.language == "en" else f" in the language '{ontology.language}'"
    return "\n".join(
        [
            *(f"{name}: {value}" for name, value in facts.items() if value),
            "",
            f'Write {count} different {noun}{language} about "{label}", '
            "as found in the abstract of a scientific article. Each reports a method or a "
            "finding, mentions the term or one of its other names, and does not define it. "
            "Write one sentence on each line, and nothing else.",
        ]
    )


def parse_sentences(reply: Reply) -> list[str] | None:
    """The whole sentences in a list, a paragraph or JSON; None if there are none.

    >>> parse_sentences(Reply("Sure:\\n1. **Roots** grew in *all* pots.\\n2. Roots of an", True))
    ['Roots grew in all pots.']
    """
    lines = re.sub(r"```\w*", "", reply.text).strip().splitlines()
    with suppress(ValueError, RecursionError):
        lines = _all_strings(json.loads("\n".join(lines)))
    bare = (
        _QUOTED.sub(r"\1", _LIST_MARK.sub("", _EMPHASIS.sub(r"\2", line).strip())) for line in lines
    )
    by_line = [split_sentences(line) for line in bare if not _CHATTER.match(line)]
    # A list was asked for. Prose that goes on to the limit is reasoning that never reached one.
    if reply.cut and any(len(line) > 1 for line in by_line):
        return None
    sentences = [" ".join(sentence.split()) for line in by_line for sentence in line]
    if reply.cut and sentences and not sentences[-1].endswith("."):
        sentences.pop()
    return [text for text in sentences if _is_sentence(text)] or None


def _is_sentence(text: str) -> bool:
    plain = text.isprintable() and not text.startswith(("{", "[", "#")) and not text.endswith(":")
    return plain and len(text.split()) in _SENTENCE_LENGTHS


def _all_strings(value: object) -> list[str]:
    """Every string in a JSON value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _all_strings(item)]
    return [value] if isinstance(value, str) else []
