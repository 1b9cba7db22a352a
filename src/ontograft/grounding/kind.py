"""Items that ask about a text: what a decision on one teaches, and how it is written as SSSOM.

`link`, `annotate` and `dataset propose` all give such items, and a decision on any of them bears on
the others that have the same text.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ontograft.core.kind import Kind
from ontograft.core.scope import Scope
from ontograft.core.sheets import (
    Result,
    one_line,
)
from ontograft.core.state import DerivedIndex, ReviewState
from ontograft.core.status import decision_status, kind_of
from ontograft.decisions import Item, Option, Subject
from ontograft.export.sssom import (
    BROAD,
    BULK_NOTE,
    COMPOSITE,
    EXACT,
    MANUAL,
    NO_TERM,
    RELATED,
    write_sssom,
)
from ontograft.grounding.examples import LabelledText, Tag
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath
from ontograft.tables import Cell
from ontograft.text.sentences import is_sentence
from ontograft.text.tokens import fold

# The confidence in a term that a curator accepted for the very same text.
ACCEPTED_CONFIDENCE = 0.99


class TextKind(Kind[Result]):
    """Items that ask which terms a text names or is about. Their decisions can teach the linker.

    Attributes:
        holds_for_any_context: Whether a rejection is of the words wherever they stand, and not
            only of their sense in one place.
    """

    holds_for_any_context = True

    def is_sentence(self, subject: Subject) -> bool:
        """Whether a text is about its terms, and not a name for one."""
        return is_sentence(subject.text)

    def general_verdicts(self, item: Item) -> list[tuple[Option, bool]]:
        """Those of an item's verdicts that bear on the same words elsewhere."""
        return [each for each in item.verdicts() if each[1] or self.holds_for_any_context]

    def question_key(self, item: Item, state: ReviewState) -> Hashable:
        subject = item.subject
        return one_line(subject.text), subject.context, subject.doc, subject.start

    def example(self, item: Item, ontology: Ontology) -> LabelledText | None:
        """A judged item as a labelled text; None if it says nothing of other texts."""
        if not (item.accepted or self.holds_for_any_context):
            return None
        known = [
            (o, is_right) for o, is_right in self.general_verdicts(item) if o.id in ontology.terms
        ]
        return LabelledText(
            item.subject.text,
            terms=tuple(Tag(o.id, o.label) for o, is_right in known if is_right),
            negatives=tuple(Tag(o.id, o.label) for o, is_right in known if not is_right),
            context=item.subject.context,
            doc=item.subject.doc,
            sentence=self.is_sentence(item.subject),
            bulk=item.bulk,
            broader=any(option.predicate == BROAD for option in item.accepted),
        )


class TextVerdicts(DerivedIndex):
    """The decisions on texts that a curator made one by one, and that still hold.

    Attributes:
        examples: What the linker learns. It is another object after each change.
    """

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self.examples: Sequence[LabelledText] = ()
        self._examples_by_item: dict[int, list[LabelledText]] = {}
        self._items_by_text: dict[str, dict[int, Item]] = defaultdict(dict)
        self.update(state.judged())

    def update(self, items: Sequence[Item]) -> None:
        is_changed = False
        for item in text_items(items):
            if item.id in self._examples_by_item:
                is_changed |= bool(self._examples_by_item.pop(item.id))
                del self._items_by_text[phrase_key(item.subject.text)][item.id]
            holds = decision_status(item, self.state).state in ("accepted", "rejected")
            is_general = item.accepted or _text_kind(item).holds_for_any_context
            if holds and is_general and not item.bulk:
                self._items_by_text[phrase_key(item.subject.text)][item.id] = item
                self._examples_by_item[item.id] = labelled_texts([item], self.state.ontology)
                is_changed |= bool(self._examples_by_item[item.id])
        if is_changed:
            self.examples = [each for own in self._examples_by_item.values() for each in own]

    def applied(
        self, item: Item, options: Sequence[Option], best: Option | None, name: str
    ) -> list[Option]:
        """An item's options, changed only where a decision bears on them.

        `best` is the term that the linker puts first now, by its `name`. The options may come from
        another model, or from a whole document, so it is taken only if that name was accepted.
        """
        similar = self._latest_other(name, item)
        if best and similar and any(option.id == best.id for option in similar.accepted):
            reason = f"like “{name}”, which was linked to it"
            options = _put_first(replace(best, evidence=reason), options)
        if same := self._latest_other(item.subject.text, item):
            verdicts = _text_kind(same).general_verdicts(same)
            wrong = {option.id for option, is_right in verdicts if not is_right}
            reason = "rejected for the same text elsewhere"
            options = [
                *(option for option in options if option.id not in wrong),
                *(replace(o, confidence=0, evidence=reason) for o in options if o.id in wrong),
            ]
            reason = "accepted for the same text elsewhere"
            for option in reversed(same.accepted):
                learnt = replace(option, confidence=ACCEPTED_CONFIDENCE, evidence=reason, note="")
                options = _put_first(learnt, options)
        return list(options)

    def _latest_other(self, text: str, item: Item) -> Item | None:
        """The latest decision on this text, other than that on `item`."""
        same_text = self._items_by_text.get(phrase_key(text), {})
        return next((other for other in reversed(same_text.values()) if other.id != item.id), None)


def text_items(items: Iterable[Item]) -> list[Item]:
    """Those of some items that are about texts: links, mentions and proposals."""
    return [item for item in items if isinstance(kind_of(item), TextKind)]


def labelled_texts(items: Iterable[Item], ontology: Ontology) -> list[LabelledText]:
    """What some judged items teach the linker."""
    examples = (_text_kind(item).example(item, ontology) for item in text_items(items))
    return [example for example in examples if example]


def write_text_mappings(
    items: Sequence[Item], scope: Scope, path: FilePath | None, format: str | None
) -> None:
    """Write verdicts on texts as SSSOM's literal mappings. Of two on one pair, the later holds."""
    rows: dict[tuple[str, str], dict[str, Cell]] = {}
    for item in items:
        text, may_say_not = one_line(item.subject.text), _text_kind(item).holds_for_any_context
        shared: dict[str, Cell] = {
            "subject_label": text,
            "subject_type": "rdfs literal",
            "predicate_id": RELATED if is_sentence(text) else EXACT,
            "mapping_justification": MANUAL,
            "comment": item.remarks,
        }
        if item.is_decided:
            rows.pop((text, NO_TERM), None)
        if item.is_rejected and may_say_not:
            rows[text, NO_TERM] = shared | {"object_id": NO_TERM}
        for option, is_right in item.verdicts():
            row = shared | {"object_id": option.id, "object_label": one_line(option.label)}
            if option.predicate and not is_sentence(text):
                row["predicate_id"] = option.predicate
            if not is_right:
                row["predicate_modifier"] = "Not"
            elif item.bulk:
                row |= {"mapping_justification": COMPOSITE, "comment": BULK_NOTE}
                row["confidence"] = option.confidence or 0
            if is_right or may_say_not:
                rows[text, option.id] = row
    write_sssom([rows[key] for key in sorted(rows)], {"object_id": scope.ontology}, path)


def name_evidence(matched_name: str, via: str = "") -> str:
    """Why a term was suggested for a text.

    >>> name_evidence("eggplant")
    'matches "eggplant"'
    """
    if not matched_name:
        return ""
    return f'matches "{matched_name}"' + (f", a name of the obsolete {via}" if via else "")


def phrase_key(text: str) -> str:
    """What two texts share if a decision on one holds for the other."""
    return " ".join(fold(text).split())


def _put_first(learnt: Option, options: Sequence[Option]) -> list[Option]:
    """The options with this one first, and the others no likelier than it leaves room for."""
    own = next((option for option in options if option.key == learnt.key), learnt)
    probability = max(learnt.confidence or 0, own.confidence or 0)
    rest = [
        replace(option, confidence=min(option.confidence or 0, 1 - probability))
        for option in options
        if option is not own
    ]
    first = replace(own, confidence=probability, evidence=learnt.evidence)
    return [replace(first, predicate=learnt.predicate), *rest]


def _text_kind(item: Item) -> TextKind[object]:
    kind = kind_of(item)
    assert isinstance(kind, TextKind)
    return kind
