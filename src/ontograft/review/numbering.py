"""Ids for new terms that have none: a placeholder in the store, and a real one in an export."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ontograft.decisions import Item, Option
from ontograft.errors import OntograftError
from ontograft.place.accept import IdRange
from ontograft.place.accept.new_ids import iris_in_use
from ontograft.place.sheet import PLACEHOLDER
from ontograft.review.ledger import Ledger, plain_name


def placeholder_number(id: str) -> int:
    """
    >>> placeholder_number("new:12"), placeholder_number("EX:12")
    (12, 0)
    """
    digits = id.removeprefix(PLACEHOLDER)
    return int(digits) if digits != id and digits.isdecimal() and len(digits) < 12 else 0


def last_number(ledger: Ledger) -> int:
    return max(map(placeholder_number, ledger.new_terms), default=0)


def renumbered(items: Sequence[Item], ledger: Ledger, first: int) -> list[Item]:
    """Every sheet has its own new:1, and the store must tell them apart.

    The items' own numbers start at `first`. A term that the store has already, with the same label
    and definition, takes the number that it has there.
    """
    shift = last_number(ledger) + 1 - first
    known = {_meaning(item): id for id, item in ledger.new_terms.items() if placeholder_number(id)}
    ids = {
        id: f"{PLACEHOLDER}{number + shift}"
        for item in items
        for id in _named(item)
        if (number := placeholder_number(id)) >= first
    }
    for item in items:
        if item.subject.id in ids and (id := known.pop(_meaning(item), None)):
            ids[item.subject.id] = id
    return [_renamed(item, ids) for item in items]


def real_ids(items: Iterable[Item], ledger: Ledger, new_ids: IdRange) -> dict[str, str]:
    """By placeholder, an id from a range. The store remembers them, so that no two exports give
    one id to two terms, and a term keeps its id from one export to the next.
    """
    ontology, store = ledger.ontology, ledger.store
    taken = iris_in_use(ontology) | set(map(ontology.iri, ledger.new_terms))
    unnamed = (item.subject for item in items if placeholder_number(item.subject.id))
    terms = sorted(((s.id, plain_name(s.text)) for s in unnamed), key=lambda t: (len(t[0]), t))
    with store.given_ids() as given:
        own = {t: id for id, t in given.items() if id in new_ids and ontology.iri(id) not in taken}
        free = (id for id in new_ids if id not in given and ontology.iri(id) not in taken)
        wanted = [term for term in terms if term not in own]
        fresh = dict(zip(wanted, free, strict=False))
        if len(fresh) < len(wanted):
            raise OntograftError(
                f"--new-ids: the range has {len(fresh)} unused ids, and {len(wanted)} are needed"
            )
        given |= {id: term for term, id in fresh.items()}
    own |= fresh
    return {term[0]: own[term] for term in terms}


def with_ids(option: Option, ids: Mapping[str, str]) -> Option:
    id, child = (ids.get(old, old) for old in (option.id, option.child_id))
    return replace(option, id=id, child_id=child)


def _meaning(item: Item) -> tuple[str, str]:
    return plain_name(item.subject.text), plain_name(item.subject.definition)


def _named(item: Item) -> list[str]:
    relatives = (id for option in item.options for id in (option.id, option.child_id))
    return [item.subject.id, *relatives]


def _renamed(item: Item, ids: Mapping[str, str]) -> Item:
    def own(options: Iterable[Option]) -> tuple[Option, ...]:
        return tuple(with_ids(option, ids) for option in options)

    subject, decision = item.subject, item.decision
    id, other = (ids.get(old, old) for old in (subject.id, subject.other_id))
    if decision:
        decision = replace(
            decision, accepted=own(decision.accepted), rejected=own(decision.rejected)
        )
    subject = replace(subject, id=id, other_id=other)
    return replace(item, subject=subject, options=own(item.options), decision=decision)
