"""The generator that asks a language model, and holds its sentences to the facts that they name."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ontograft.audit.triplets.balance import UNBALANCED, Balance
from ontograft.audit.triplets.cleaning import Cleaner
from ontograft.audit.triplets.facts import KINDS, Fact
from ontograft.audit.triplets.faithful import unfaithful
from ontograft.audit.triplets.records import SENTENCES, Triplet
from ontograft.audit.triplets.templates import Piece
from ontograft.audit.triplets.wording import frames, say
from ontograft.batches import run_batch
from ontograft.errors import OntograftError
from ontograft.http_client import ServiceError
from ontograft.llm import LanguageModel
from ontograft.ontology.notes import listing
from ontograft.text import words

logger = logging.getLogger(__name__)

_WANTED = 5
_MOST_FACTS, _MOST_PERTURBATIONS, _LONGEST_DEFINITION = 8, 2, 200
_PROMPTS_IN_A_TASK = 16
_OBJECT = re.compile(r"\{[^{}]*\}")
_PROMPT = """\
Write {wanted} triplets of sentences about this part of an ontology.

Entities:
{entities}

Facts, each with the false versions that you may use:
{facts}

For each triplet choose one fact and one of its false versions.
- "anchor" states the fact in natural English.
- "positive" states the same fact in other words.
- "negative" states the false version. {closeness} For a "reversed" version, it is the anchor \
with the two names exchanged.
Keep the names of the entities as they are, and add no other knowledge.

Reply with a JSON list only, of objects like this:
{{"fact": 1, "perturbation": "{example}", "anchor": "...", "positive": "...", "negative": "..."}}
"""
_CLOSE = "It keeps as many of the anchor's words as it can."
_EVEN = "It is worded as freely as the positive, and is about as long."


@dataclass(frozen=True)
class _Question:
    """`menu` holds facts, each with a checked negative for some perturbations."""

    piece: Piece
    menu: list[tuple[Fact, dict[str, Fact]]]
    prompt: str


def prompted_triplets(
    pieces: Mapping[str, Sequence[Piece]],
    llm: LanguageModel,
    work: Path,
    balanced: bool,
    cleaner: Cleaner,
    seed: int,
) -> dict[str, list[Triplet]]:
    """Triplets by split. Replies are kept in `work`, which several processes may share."""
    closeness = _EVEN if balanced else _CLOSE
    asked = Counter[Fact]()
    drafts = (_question(piece, closeness, asked) for own in pieces.values() for piece in own)
    questions = list(filter(None, drafts))
    replies = _ask(llm, [question.prompt for question in questions], work, seed)
    made: dict[str, list[Triplet]] = {split: [] for split in pieces}
    balances, malformed = {split: Balance() for split in pieces}, []
    for question in questions:
        split = question.piece.perturber.part.split
        if question.prompt not in replies:
            cleaner.dropped["a request failed"] += _WANTED
            continue
        if not (items := list(_objects(replies[question.prompt]))[:_WANTED]):
            malformed.append(question.piece.subgraph.id)
            cleaner.dropped["a reply was malformed"] += _WANTED
        for item in items:
            triplet = _triplet(item, question)
            if isinstance(triplet, str):
                cleaner.dropped[triplet] += 1
            elif fault := cleaner.fault(triplet, split):
                cleaner.dropped[fault] += 1
            elif balanced and not _fits(triplet, balances[split]):
                cleaner.dropped[UNBALANCED] += 1
            else:
                cleaner.keep(triplet)
                made[split].append(triplet)
    if malformed:
        logger.warning("Malformed replies: %d, for %s", len(malformed), listing(malformed))
    return made


def _question(piece: Piece, closeness: str, asked: Counter[Fact]) -> _Question | None:
    """Subgraphs overlap, so each offers the facts that have been `asked` about least."""
    perturber, subgraph = piece
    known = perturber.part.knowledge

    def plainly(fact: Fact) -> str:
        return say(fact, frames(fact, "train")[0][0], known.names)

    menu, lines = [], []
    for fact in sorted(subgraph.facts, key=asked.__getitem__)[:_MOST_FACTS]:
        asked[fact] += 1
        options = (
            (name, next(perturber.negatives(fact, name), None)) for name in perturber.offered(fact)
        )
        negatives = dict([(name, new) for name, new in options if new][:_MOST_PERTURBATIONS])
        if negatives:
            menu.append((fact, negatives))
            lines.append(f"{len(menu)}. ({KINDS[fact.relation]}) {plainly(fact)}")
            lines += (f'   "{name}": {plainly(new)}' for name, new in negatives.items())
    if not menu:
        return None
    entities = []
    for id in subgraph.nodes:
        entity = known.ontology.terms.get(id) or known.ontology.properties[id]
        definition = " ".join(entity.definition.split())[:_LONGEST_DEFINITION]
        entities.append(f"- {known.names.of[id]}{': ' if definition else ''}{definition}")
    prompt = _PROMPT.format(
        wanted=_WANTED,
        entities="\n".join(entities),
        facts="\n".join(lines),
        closeness=closeness,
        example=next(iter(menu[0][1])),
    )
    return _Question(piece, menu, prompt)


def _ask(llm: LanguageModel, prompts: Sequence[str], work: Path, seed: int) -> dict[str, str]:
    """The reply to each prompt, but for those whose request failed."""

    known: dict[str, str] = {}

    def answer(task: dict[str, Any]) -> dict[str, str]:
        texts = llm.ask(task["prompts"], lambda reply: reply.text, seed=seed)
        own = {p: text for p, text in zip(task["prompts"], texts, strict=True) if text is not None}
        if None in texts:  # The task stays unfinished, but its other replies are of use now.
            known.update(own)
            raise OntograftError("a request failed; run the command again to repeat it")
        return own

    logger.info("Subgraphs, each a request: %d", len(prompts))
    tasks: dict[str, dict[str, Any]] = {}
    for start in range(0, len(prompts), _PROMPTS_IN_A_TASK):
        own = prompts[start : start + _PROMPTS_IN_A_TASK]
        name = f"subgraphs {start + 1} to {start + len(own)}"
        tasks[name] = {"model": llm.identity, "seed": seed, "prompts": own}
    for replies in run_batch(answer, tasks, work, fatal=(ServiceError,)).results.values():
        known.update(replies)
    return known


def _objects(reply: str) -> Iterator[dict[str, Any]]:
    """The whole JSON objects in a reply, even one that is fenced, wrapped or cut short.

    >>> list(_objects('Sure! ```json [{"Fact": 1}, {oops}, {"fact": 2, "anch'))
    [{'fact': 1}]
    """
    for text in _OBJECT.findall(reply):
        try:
            yield {key.lower(): value for key, value in json.loads(text).items()}
        except (ValueError, RecursionError):
            continue


def _triplet(item: dict[str, Any], question: _Question) -> Triplet | str:
    """The triplet, or why there is none."""
    if not all(isinstance(item.get(name), str) for name in SENTENCES):
        return "a sentence is missing"
    sentences = [
        " ".join(item[name].encode(errors="replace").decode().split()) for name in SENTENCES
    ]
    numbered = {str(n): entry for n, entry in enumerate(question.menu, 1)}
    fact, negatives = numbered.get(str(item.get("fact")).strip(" ."), (None, {}))
    perturbation = str(item.get("perturbation")).strip().lower()
    if fact is None or perturbation not in negatives:
        return "it names a fact or perturbation that was not offered"
    perturber, subgraph = question.piece
    negative = negatives[perturbation]
    fault = unfaithful(sentences, fact, negative, perturber.part.knowledge.names)
    return fault or perturber.record(sentences, subgraph.id, fact, perturbation, negative)


def _fits(triplet: Triplet, balance: Balance) -> bool:
    anchor_words = set(words(triplet.anchor))
    texts = triplet.positive, triplet.negative
    return balance.admit("", *(balance.measure(t, triplet.anchor, anchor_words) for t in texts))
