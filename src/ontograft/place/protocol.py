"""Test splits for placement: terms that an ontology lacks, and where they belong.

Held-out terms follow the published protocol of taxonomy completion, in which a hidden term's
nearest kept ancestors are joined to its nearest kept descendants.
"""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ontograft.core.new_terms import read_new_terms
from ontograft.errors import InputError, ModelError, OptionError
from ontograft.hierarchy.graph import NO_TERM, number_terms
from ontograft.ontology import Ontology, Term
from ontograft.ontology.messages import short_list
from ontograft.ontology.taxo import TaxoFiles
from ontograft.runtime.files import FilePath, source_name
from ontograft.tables import read_table

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 1000


@dataclass(frozen=True)
class PlacementSplit:
    """An ontology without some terms, and the (parent id, child id) positions of each.

    Attributes:
        seed: The ontology to place the queries in.
        queries: The terms to place, each with only its id, label and definition.
        gold: The right positions of each query. An empty id stands for the top, or for no child.
        leaves: The ids of the queries that have no children.
        parents_only: Whether only the parent counts; then every child id is empty.
        together: Whether the queries are placed as one sheet, and may be each other's parents.
    """

    seed: Ontology
    queries: list[Term]
    gold: Mapping[str, set[tuple[str, str]]]
    leaves: Collection[str] = ()
    parents_only: bool = False
    together: bool = False

    def expansion(self) -> "PlacementSplit":
        """Taxonomy expansion: only the leaves, and only their parents."""
        queries = [query for query in self.queries if query.id in self.leaves]
        if not queries or self.together:
            raise OptionError("taxonomy expansion needs leaves that are placed one by one")
        return replace(self, queries=queries, parents_only=True)

    def without_definitions(self) -> "PlacementSplit":
        return replace(self, queries=[replace(query, definition="") for query in self.queries])

    def refuse_seen(self, trained_on: Collection[str]) -> None:
        """Raise `ModelError` if any query is among the terms that a model was trained on."""
        if seen := [query for query in self.queries if query.id in trained_on]:
            raise ModelError(
                f"the model was trained on {len(seen)} of the queries, such as {seen[0].label} "
                f"({seen[0].id}), so a score on them would be too high"
            )


def hold_out(
    ontology: Ontology,
    *,
    count: int | None = None,
    leaves_only: bool = False,
    among: Collection[str] | None = None,
    seed: int = 0,
) -> PlacementSplit:
    """Hold out random terms that are not roots.

    Args:
        ontology: The ontology to split.
        count: How many terms; by default a tenth, and at most 1,000.
        leaves_only: Taxonomy expansion: hold out leaves, and ask for their parents alone.
        among: Choose only from the terms with these ids.
        seed: The seed of the choice.

    Returns:
        A split for `evaluate_place`.

    Raises:
        InputError: If no term has a parent.

    Example:
        >>> from ontograft import example
        >>> food = Ontology.load(example.ONTOLOGY)
        >>> split = hold_out(food, count=5)
        >>> len(split.queries), len(food.terms) - len(split.seed.terms)
        (5, 5)
    """
    terms, hierarchy = number_terms(ontology.terms.values())
    eligible = [
        node
        for node in hierarchy.terms
        if hierarchy.parents[node] != (NO_TERM,)
        and not (leaves_only and hierarchy.children[node])
        and (among is None or terms[node].id in among)
    ]
    if not eligible:
        raise InputError("no term can be held out", "that needs terms that have a parent")
    count = count or min(max(round(len(hierarchy.terms) * HELD_OUT_SHARE), 1), MAX_HELD_OUT)
    chosen = np.random.default_rng(seed).permutation(eligible)[:count]
    split = split_off(ontology, [terms[node].id for node in chosen])
    return split.expansion() if leaves_only else split


def split_off(ontology: Ontology, ids: Collection[str]) -> PlacementSplit:
    """Hold out the given terms. A query keeps its id, label and definition, and nothing else."""
    terms, hierarchy = number_terms(ontology.terms.values())
    hierarchy = hierarchy.without_shortcuts()
    wanted = set(ids)
    hidden = {node for node in hierarchy.terms if terms[node].id in wanted}
    rest = hierarchy.without(hidden)
    kept = [
        replace(terms[node], parents=tuple(terms[p].id for p in rest.parents[node] if p != NO_TERM))
        for node in rest.terms
    ]
    queries = [Term(terms[n].id, terms[n].label, terms[n].definition) for n in sorted(hidden)]
    gold = {
        terms[node].id: {(terms[p].id, terms[c].id) for p, c in hierarchy.positions(node, hidden)}
        for node in hidden
    }
    return PlacementSplit(ontology.with_terms(kept), queries, gold, _leaves(gold))


def between_releases(old: Ontology, new: Ontology) -> PlacementSplit:
    """The terms that a release added, as one sheet, with the parents that curators gave them.

    Args:
        old: The earlier release, which is the seed.
        new: The later release.

    Returns:
        A split for `evaluate_place`, in which only parents count.

    Raises:
        InputError: If `new` adds no term that has a parent.

    Example:
        >>> fruit, pear = Term("X:1", "fruit"), Term("X:2", "pear", parents=("X:1",))
        >>> between_releases(Ontology([fruit]), Ontology([fruit, pear])).gold
        {'X:2': {('X:1', '')}}
    """
    added = [t for t in new.terms.values() if t.id not in old.terms and t.id not in old.obsolete]
    known = {*old.terms, *(term.id for term in added)}
    gold = {t.id: {(p, "") for p in t.parents if p in known} or {("", "")} for t in added}
    if not any(term.parents for term in added):
        raise InputError("the second release", "it adds no term that has a parent to the first")
    queries = [Term(term.id, term.label, term.definition) for term in added]
    leaves = {term.id for term in added if not new.children(term.id)}
    return PlacementSplit(old, queries, gold, leaves, parents_only=True, together=True)


def given_split(
    ontology: Ontology, queries: FilePath, gold: FilePath | None, encoding: str | None = None
) -> PlacementSplit:
    """A split from files, such as those of a published benchmark.

    Args:
        ontology: The seed or, with no `gold`, the whole ontology.
        queries: A sheet of the terms to place or, with no `gold`, of the terms to hold out.
            It may be a benchmark's `NAME.terms.test` or `NAME.terms.validation`.
        gold: A table of `query_id`, `parent_id` and perhaps `child_id`. Without `child_id`, only
            parents count, and the queries are placed as one sheet.
        encoding: The text encoding of the two files, if it cannot be detected.

    Returns:
        A split for `evaluate_place`. A query that `gold` lacks is placed, but not scored.

    Raises:
        InputError: If a query has no id of its own, or `gold` has an unknown id or no rows.
        UnknownTermError: If a term to hold out is not in the ontology.
    """
    if gold is None and (files := TaxoFiles.find(queries, encoding)) and files.split:
        without_other_split = split_off(ontology, files.other_held_out_ids()).seed
        ids_of_split = [ontology.find(id).id for id in files.split_ids(files.split)]
        return split_off(without_other_split, ids_of_split)
    terms = list(dict.fromkeys(read_new_terms(queries, encoding=encoding)))
    if gold is None:
        return split_off(ontology, [ontology.find(term.id or term.label).id for term in terms])
    ids = {term.id for term in terms}
    if "" in ids or ids & ontology.terms.keys():
        cause = "with a gold file, each query needs an id that the ontology does not use"
        raise InputError(source_name(queries), cause)
    table = read_table(gold, expected=("query_id", "parent_id", "child_id"), encoding=encoding)
    columns = table.require("query_id"), table.require("parent_id"), table.find("child_id")
    together = table.find("child_id") is None
    known = {"", *ontology.terms, *(ids if together else ())}
    positions: dict[str, set[tuple[str, str]]] = {id: set() for id in ids}
    for index, row in enumerate(table.rows):
        query, parent, child = ("" if at is None else row[at].strip() for at in columns)
        for id, allowed in ((query, ids), (parent, known), (child, known)):
            if id not in allowed:
                raise InputError(table.source, f"the id {id!r} is unknown", table.place(index))
        positions[query].add((parent, child))
    if not any(positions.values()):
        raise InputError(table.source, "no query has a position")
    if missing := [term.id for term in terms if not positions[term.id]]:
        message = "%s: queries with no position, which are not scored: %s"
        logger.warning(message, table.source, short_list(missing))
    parents = {parent for own in positions.values() for parent, _ in own}
    leaves = _leaves(positions) - parents
    return PlacementSplit(
        ontology, terms, positions, leaves, parents_only=together, together=together
    )


def _leaves(gold: Mapping[str, set[tuple[str, str]]]) -> set[str]:
    return {id for id, positions in gold.items() if not any(child for _, child in positions)}
