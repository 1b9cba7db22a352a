"""Verdicts on one question in several batches, of which the latest by a person stands."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ontograft.core.registry import find_kind
from ontograft.core.state import DerivedIndex, ReviewState
from ontograft.decisions import Item, Option


class EarlierVerdicts(DerivedIndex):
    """The judged items by the question that they ask; see `Kind.question_key`."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._judged: dict[Hashable, dict[int, Item]] = defaultdict(dict)
        self.update(state.judged())

    def update(self, items: Sequence[Item]) -> None:
        for item in items:
            if item.verdicts() or item.is_decided:
                self._judged[self._key(item)][item.id] = item
            elif same := self._judged.get(self._key(item)):
                same.pop(item.id, None)

    def of(self, item: Item) -> list[Item]:
        """The judged items of other batches that ask the same, with the one that stands last."""
        same = self._judged.get(self._key(item), {}).values()
        return sorted((other for other in same if other.batch != item.batch), key=_authority)

    def standing(self, item: Item, option: Option) -> tuple[Item, Option, bool] | None:
        """The verdict on an option that stands in another batch, with the item that it is on."""
        for other in reversed(self.of(item)):
            if on_option := [v for v in other.verdicts() if _is_same_answer(v[0], option)]:
                # An acceptance comes first, where another predicate was rejected with it.
                exact = (v for v in on_option if v[0].predicate == option.predicate)
                return other, *next(exact, on_option[0])
        return None

    def overruling(self, item: Item, option: Option, is_right: bool) -> Item | None:
        """The item whose verdict contradicts one of this item's, and outweighs it."""
        if found := self.standing(item, option):
            other, theirs, is_right_there = found
            differs = (is_right_there, theirs.predicate) != (is_right, option.predicate)
            if differs and (is_right or is_right_there) and _authority(other) > _authority(item):
                return other
        return None

    def without_overruled(self, item: Item) -> Item:
        """An item with only those of its verdicts that stand."""
        if not self.of(item):
            return item

        def standing(options: tuple[Option, ...], is_right: bool) -> tuple[Option, ...]:
            return tuple(o for o in options if not self.overruling(item, o, is_right))

        decision = item.decision and replace(
            item.decision,
            accepted=standing(item.decision.accepted, True),
            rejected=standing(item.decision.rejected, False),
        )
        return replace(item, decision=decision, ruled_out=standing(item.ruled_out, False))

    def _key(self, item: Item) -> Hashable:
        return item.kind, find_kind(item.kind).question_key(item, self.state)


def _authority(item: Item) -> tuple[bool, int]:
    return not item.bulk, item.step


def _is_same_answer(first: Option, second: Option) -> bool:
    """Whether two options name one term, by whatever predicate."""
    if first.iri and first.iri == second.iri:
        return True
    return (first.id or first.label, first.child_id) == (second.id or second.label, second.child_id)


class RetiredTerms(DerivedIndex):
    """The terms that accepted decisions make obsolete, which no other decision may then use."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._retiring: dict[int, Item] = {}
        self._labels: dict[str, str] | None = None
        self.update(state.judged())

    def update(self, items: Sequence[Item]) -> None:
        for item in items:
            had_any = bool(self._retiring)
            self._retiring.pop(item.id, None)
            if find_kind(item.kind).retired_terms(item):
                self._retiring[item.id] = item
            if had_any or self._retiring:
                self._labels = None

    def replacement_label(self, id: str) -> str | None:
        """The label of the term that takes this one's place, if it is retired."""
        if self._labels is None:
            earlier = self.state.derived(EarlierVerdicts)
            standing = map(earlier.without_overruled, self._retiring.values())
            self._labels = {
                id: label
                for item in standing
                for id, label in find_kind(item.kind).retired_terms(item).items()
            }
        return self._labels.get(id)
