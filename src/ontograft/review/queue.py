"""The order of a batch's items, its filters, and which of them the bulk action would accept."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ontograft.core.state import OPEN_STATES, DerivedIndex, ItemState, ReviewState
from ontograft.core.status import choice_fault, decision_status, kind_of, subject_fault
from ontograft.core.threshold import choose_confident
from ontograft.decisions import Item, Option
from ontograft.review.session import Answer, ReviewSession
from ontograft.text.tokens import fold


@dataclass(frozen=True)
class QueueFilter:
    """Which items of a batch to list, and in what order.

    Attributes:
        state: "open" is all that still need a decision.
        text: Must be in the item's text, id or status, a comment, or its answer's label.
        family: An item whose family alone is wanted.
    """

    state: ItemState | Literal["open", "all", "bulk", "commented"] = "open"
    text: str = ""
    sort: Literal["confidence", "doubt", "sheet"] = "confidence"
    family: int | None = None


class Member(NamedTuple):
    """An item's id, and how far it lies below the head of its family."""

    id: int
    depth: int


class BatchFamilies:
    """Each new term belongs to the family of its first suggested parent, if that is new too.

    Any other item is a family by itself.

    Attributes:
        heads: The head of each item's family.
        members: By head, the family's members, with parents before their children.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        by_term = {item.subject.id: item.id for item in items if kind_of(item).adds_terms}
        self._children: dict[int, list[int]] = defaultdict(list)
        has_parent = set()
        for item in items:
            if item.options and (parent := by_term.get(item.options[0].id)):
                has_parent.add(item.id)
                self._children[parent].append(item.id)
        self.heads: dict[int, int] = {}
        self.members: dict[int, list[Member]] = {}
        # A sheet that was edited may hold a cycle, whose first item then serves as its head.
        for item in sorted(items, key=lambda item: item.id in has_parent):
            if item.id not in self.heads:
                self.members[item.id] = list(self._depth_first(item.id))

    def _depth_first(self, head: int) -> Iterator[Member]:
        stack = [Member(head, 0)]
        while stack:
            member = stack.pop()
            if member.id not in self.heads:
                self.heads[member.id] = head
                yield member
                children = reversed(self._children.get(member.id, ()))
                stack += [Member(child, member.depth + 1) for child in children]


class Families(DerivedIndex):
    """The families of each batch. They follow the job's suggestions, so decisions move none."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._batches: dict[int, BatchFamilies] = {}

    def in_batch(self, batch: int) -> BatchFamilies:
        """All the families of one batch."""
        if batch not in self._batches:
            self._batches[batch] = BatchFamilies(self.state.items_of(batch))
        return self._batches[batch]

    def update(self, items: Sequence[Item]) -> None:
        for item in items:
            if item.batch in self._batches and item.id not in self._batches[item.batch].heads:
                del self._batches[item.batch]  # A curator has added an item.

    def family(self, item: Item) -> list[Member]:
        """The members of one item's family."""
        families = self.in_batch(item.batch)
        return families.members[families.heads[item.id]]


def queued_items(state: ReviewState, batch: int, wanted: QueueFilter) -> list[tuple[Item, int]]:
    """The items that fit a filter, with their depths. A family stays where its head belongs."""
    families, text = state.derived(Families).in_batch(batch), fold(wanted.text.strip())

    def position(head: int) -> tuple[float, int]:
        confidence = kind_of(state.items[head]).confidence(state.items[head])
        return {"confidence": -confidence, "doubt": confidence, "sheet": 0}[wanted.sort], head

    def fits(item: Item) -> bool:
        if wanted.family and families.heads[item.id] != families.heads.get(wanted.family):
            return False
        if text and text not in fold(_searched_text(item)):
            return False
        if wanted.state in ("bulk", "commented"):
            return item.bulk if wanted.state == "bulk" else bool(item.comments)
        states = OPEN_STATES if wanted.state == "open" else [wanted.state]
        return wanted.state == "all" or decision_status(item, state).state in states

    members = (m for head in sorted(families.members, key=position) for m in families.members[head])
    return [(state.items[id], depth) for id, depth in members if fits(state.items[id])]


@dataclass(frozen=True)
class BulkPreview:
    """`answers` has the least confident first. `left` counts the other items, by reason."""

    answers: list[Answer]
    left: dict[str, int]


def preview_bulk(session: ReviewSession, items: Sequence[Item], threshold: float) -> BulkPreview:
    """What a threshold would accept of one batch's items that nobody has decided on or skipped."""
    state, items = session.state, [item for item in items if not item.decision]
    if not items:
        return BulkPreview([], {})
    elsewhere = session.assistant(items[0].kind).bulk_objection(state)

    def objection(item: Item, option: Option) -> str:
        if subject_fault(item, state):
            return "out of date"
        if choice_fault(item, option, state):
            return "whose first choice cannot be accepted"
        return elsewhere(item, option)

    def exists(id: str) -> bool:
        new = state.new_terms.get(id)
        return id in state.ontology.terms or bool(new and new.accepted)

    offers = zip(items, session.suggestions(items), strict=True)
    taken, left = choose_confident(offers, threshold, exists, objection)
    taken.sort(key=lambda choice: choice[1][-1].confidence or 0)
    answers = [Answer(item.id, item.version, "accepted", options) for item, options in taken]
    return BulkPreview(answers, dict(left))


def _searched_text(item: Item) -> str:
    labels = (option.label for option in item.accepted or item.options[:1])
    return " ".join(
        [item.subject.text, item.subject.id, item.subject.status, *labels, item.remarks]
    )
