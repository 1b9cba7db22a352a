"""A review's batches and items in memory, read against the ontology as it is now."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from ontograft.core.scope import Scope
from ontograft.decisions import Batch, Item, Option, Store
from ontograft.errors import OptionError
from ontograft.ontology import Synonym, Term
from ontograft.ontology.graph import reachable
from ontograft.runtime.cache import digest
from ontograft.text.tokens import fold_label

ItemState = Literal["waiting", "skipped", "accepted", "rejected", "stale", "released", "superseded"]
OPEN_STATES: tuple[ItemState, ...] = ("waiting", "skipped", "stale")


class DecisionStatus(NamedTuple):
    """An item's state, and why it is one of the three that are not exported.

    A stale acceptance needs a new decision. A released one is in the ontology already, and a
    superseded one was decided again in another batch.
    """

    state: ItemState
    reason: str = ""


class DerivedIndex:
    """Something that is computed from a review, and kept up to date with it.

    `ReviewState.derived` makes one of each subclass when it is first asked for.
    """

    def __init__(self, state: "ReviewState") -> None:
        self.state = state

    def update(self, items: Sequence[Item]) -> None:
        """Take in some items that are new, or whose decisions have changed."""


Index = TypeVar("Index", bound=DerivedIndex)


class ReviewState:
    """The batches and items of a store. It does no locking of its own.

    Args:
        store: With none, the review is empty.
        adds_terms: Says of a kind, by name, whether its items propose new terms.

    Attributes:
        new_terms: By a new term's id, the item that decides on it: of several, the latest.
        revision: Rises with every change.
    """

    def __init__(
        self, scope: Scope, store: Store | None, adds_terms: Callable[[str], bool]
    ) -> None:
        self.scope, self.ontology, self._adds_terms = scope, scope.ontology, adds_terms
        self.revision = 0
        self.batches: dict[int, Batch] = {}
        self.items: dict[int, Item] = {}
        self.new_terms: dict[str, Item] = {}
        self._batch_members: dict[int, list[int]] = {}
        self._proposers: dict[str, list[int]] = defaultdict(list)
        self._exported_ids: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._derived: dict[type[DerivedIndex], Any] = {}
        if store:
            for given in store.given_ids():
                if not given.source:
                    self._exported_ids[given.placeholder, given.label].append(given.id)
            for batch in store.batches():
                self.add(batch, store.items(batch.id))

    @cached_property
    def release(self) -> str:
        """A digest of the ontology, as a decision records it."""
        return digest([(t.id, t.label, t.parents) for t in self.ontology.terms.values()])[:16]

    def derived(self, index: type[Index]) -> Index:
        """This review's one instance of an index."""
        if index not in self._derived:
            self._derived[index] = index(self)
        return self._derived[index]

    # Changing it

    def add(self, batch: Batch, items: Sequence[Item]) -> None:
        """Take in a batch that the store has saved."""
        self.batches[batch.id] = batch
        self._batch_members[batch.id] = [item.id for item in items]
        if self._adds_terms(batch.kind):
            for item in items:
                self._proposers[item.subject.id].append(item.id)
        self.update(items)

    def add_item(self, item: Item) -> None:
        """Take in one more item of a batch, which proposes no term."""
        self._batch_members[item.batch].append(item.id)
        self.update([item])

    def update(self, items: Sequence[Item]) -> None:
        """Take in some items as the store now has them."""
        self.revision += 1
        self.items |= {item.id: item for item in items}
        for id in self.proposed_ids(items):
            self._choose_proposer(id)
        for index in list(self._derived.values()):
            index.update(items)

    # Batches and items

    def batch(self, id: int) -> Batch:
        """The batch with this number, or an `OptionError` that lists those there are."""
        if id not in self.batches:
            raise OptionError(f"there is no batch {id}; the batches are {self.batch_list}")
        return self.batches[id]

    @property
    def batch_list(self) -> str:
        """The batches' numbers and names, for a message."""
        return ", ".join(f"{batch.id} ({batch.name})" for batch in self.batches.values()) or "none"

    def item(self, id: int) -> Item:
        """The item with this number, or an `OptionError`."""
        if id not in self.items:
            raise OptionError(f"there is no item {id}; its batch may have been removed")
        return self.items[id]

    def items_of(self, batch: int) -> list[Item]:
        """A batch's items, in the order of its sheet."""
        return [self.items[id] for id in self._batch_members[self.batch(batch).id]]

    def model(self, item: Item) -> str:
        """What made an item's suggestions."""
        return item.model or self.batches[item.batch].model

    def judged(self, batch: int | None = None) -> list[Item]:
        """The items of one batch or of all that have any verdict, in the order of the verdicts."""
        items = self.items.values() if batch is None else self.items_of(batch)
        found = (item for item in items if item.is_decided or item.ruled_out)
        return sorted(found, key=lambda item: item.step)

    # New terms

    def proposed_ids(self, items: Iterable[Item]) -> list[str]:
        """The ids of the new terms that some items propose."""
        return list(dict.fromkeys(i.subject.id for i in items if self._adds_terms(i.kind)))

    def accepted_terms(self) -> Iterator[Item]:
        """The items of the new terms that are accepted, whether or not that still holds."""
        return (item for item in self.new_terms.values() if item.accepted)

    def is_rejected_term(self, id: str) -> bool:
        """Whether an id is that of a new term that was rejected."""
        item = None if id in self.ontology.terms else self.new_terms.get(id)
        return bool(item and item.is_rejected)

    def term(self, id: str) -> Term | None:
        """What an id stands for now: a live term, its replacement, or a new term under review."""
        if id in self.ontology.terms:
            return self.ontology.terms[id]
        if item := self.new_terms.get(id):
            return self.released(item) or new_term(item)
        return self.ontology.replacement(self.ontology.id(id)) if id else None

    def released(self, item: Item) -> Term | None:
        """The ontology's term that an accepted new one has become, perhaps under another id."""
        if not item.accepted:
            return None
        accepted_parents = {fold_label(option.label) for option in item.accepted}
        for term in self.namesakes(item):
            parents = {fold_label(self.ontology.terms[id].label) for id in term.parents} or {""}
            is_in_place = term.id != item.subject.other_id and accepted_parents & parents
            if is_in_place or term.id in (item.subject.id, *self.exported_ids(item)):
                return term
        return None

    def exported_ids(self, item: Item) -> list[str]:
        """The ids that exports had given to a new term when the store was opened."""
        return self._exported_ids.get((item.subject.id, fold_label(item.subject.text)), [])

    def namesakes(self, item: Item) -> list[Term]:
        """The ontology's terms that have a new term's label."""
        return self._terms_by_label.get(fold_label(item.subject.text), [])

    @cached_property
    def _terms_by_label(self) -> dict[str, list[Term]]:
        terms: dict[str, list[Term]] = {}
        for term in self.ontology.terms.values():
            terms.setdefault(fold_label(term.label), []).append(term)
        return terms

    def _choose_proposer(self, id: str) -> None:
        def recency(item: Item) -> tuple[int, int]:
            # A term that is placed again is found to exist. Rejecting it turns down the repeat.
            is_repeat = item.is_rejected and item.subject.other_id == id
            return item.step if item.is_decided and not is_repeat else 0, item.id

        proposers = (self.items[number] for number in self._proposers[id])
        self.new_terms[id] = max(proposers, key=recency)


class GrownHierarchy(DerivedIndex):
    """The ontology's hierarchy, with the edges that accepted new terms add to it."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._positions: dict[str, tuple[Option, ...]] = {}
        self._new_parents: dict[str, set[str]] = defaultdict(set)
        self._new_children: dict[str, set[str]] = defaultdict(set)
        self.update(list(state.accepted_terms()))

    def update(self, items: Sequence[Item]) -> None:
        for id in self.state.proposed_ids(items):
            self.place(id, self.state.new_terms[id].accepted)

    def place(self, id: str, positions: Iterable[Option]) -> None:
        """Put a new term in these positions and no others."""
        for option in self._positions.pop(id, ()):
            self._new_children[option.id].discard(id)
            self._new_parents[option.child_id].discard(id)
        self._positions[id] = tuple(positions)
        for option in self._positions[id]:
            self._new_children[option.id].add(id)
            if option.child_id:
                self._new_parents[option.child_id].add(id)

    def parents(self, id: str) -> list[str]:
        """The ids of an old or new term's parents."""
        gained = sorted(self._new_parents.get(id, ()))
        if term := self.state.ontology.terms.get(id):
            return [*term.parents, *gained]
        terms = (self.state.term(option.id) for option in self._positions.get(id, ()))
        return [*(term.id for term in terms if term), *gained]

    def new_children(self, id: str) -> list[str]:
        """The ids of the accepted new terms below a term, which no release has yet."""
        terms = map(self.state.term, sorted(self._new_children.get(id, ())))
        return [term.id for term in terms if term and term.id not in self.state.ontology.terms]

    def makes_cycle(self, id: str, positions: Sequence[Option]) -> bool:
        """Whether a new term would be its own ancestor in these positions, taken together."""

        def parents(node: str) -> Iterable[str]:
            if not node:  # The search starts here.
                return [option.id for option in positions if option.id]
            if id in self._new_parents.get(node, ()):  # That earlier position is being given up.
                return [parent for parent in self.parents(node) if parent != id]
            return self.parents(node)

        children = (option.child_id for option in positions)
        return not reachable("", parents).isdisjoint({id, *children})


def new_term(item: Item) -> Term:
    """The term that an item proposes, with the parents that were accepted."""
    subject = item.subject
    parents = tuple(dict.fromkeys(option.id for option in item.accepted if option.id))
    synonyms = tuple(map(Synonym, subject.synonyms))
    return Term(
        subject.id, subject.text, subject.definition, synonyms, parents, request=subject.request
    )


def is_same_label(first: str, second: str) -> bool:
    """Whether two labels differ only in ways that make no renaming."""
    return first == second or fold_label(first) == fold_label(second)
