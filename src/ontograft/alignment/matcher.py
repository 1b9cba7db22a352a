"""Matching two sets of terms: anchors, scores, selection and repair, in turn.

Classes are matched first, and then each group of properties, as if they were terms.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ontograft.alignment.candidates import Anchors
from ontograft.alignment.decisions import MappingConstraints
from ontograft.alignment.embeddings import LazyEncoder
from ontograft.alignment.mappings import Entity, Mapping
from ontograft.alignment.nodes import Nodes
from ontograft.alignment.properties import ClassProfiles, PropertySignatures, SchemaEvidence
from ontograft.alignment.repair import repair_mappings
from ontograft.alignment.results import Repair
from ontograft.alignment.scoring import PairScores
from ontograft.alignment.selection import evidence, justification, select
from ontograft.export.sssom import EXACT
from ontograft.ontology import Ontology


@dataclass
class EquivalenceMatcher:
    """Collects the equivalences between two ontologies, beside those that a curator accepted.

    Attributes:
        mappings: The equivalences found so far.
        runners_up: Pairs that are plausible but not asserted.
        repairs: The equivalences that were removed, since they made a contradiction.
    """

    source: Ontology
    target: Ontology
    decisions: MappingConstraints
    encoder: LazyEncoder
    mappings: list[Mapping] = field(default_factory=list)
    runners_up: list[Mapping] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    def match(self, source: Ontology, target: Ontology, *, classes: bool) -> float:
        """Add the equivalences among some of the terms or properties, and give their threshold."""
        if not source.terms or not target.terms:
            return 1.0
        # With the two in a canonical order, even exact ties fall alike when they are swapped.
        is_reversed = _canonical_order(target) < _canonical_order(source)
        order = slice(None, None, -1 if is_reversed else 1)
        nodes = Nodes(*[source, target][order])
        schema = ClassProfiles(nodes) if classes else self._signatures(nodes, order)
        scores = PairScores(nodes, self._anchors(nodes, order, schema), schema, self.encoder)
        if classes:  # Ontologies of any two subjects may share a property.
            scores.discount_homonyms(self.encoder)
        selection = select(scores)

        def mappings(places: list[int]) -> Iterable[Mapping]:
            for at in places:
                subject, object = (nodes.terms[node].id for node in scores.pairs[at][order])
                yield Mapping(
                    subject=Entity.from_id(subject, self.source),
                    object=Entity.from_id(object, self.target),
                    predicate=EXACT,
                    confidence=round(float(selection.confidence[at]), 3),
                    evidence=evidence(scores, at, is_reversed=is_reversed),
                    justification=justification(scores, at),
                )

        accepted = [m for m in self.decisions.accepted if m.is_equivalence]
        accepted = [m for m in accepted if m.pair[0] in source.terms and m.pair[1] in target.terms]
        found = mappings([at for at in selection.chosen if not scores.roles.accepted[at]])
        kept, repairs = repair_mappings([*accepted, *found], source, target)
        self.mappings += kept[len(accepted) :]
        self.runners_up += mappings(selection.runners_up)
        self.repairs += repairs
        return selection.threshold

    def _signatures(self, nodes: Nodes, order: slice) -> PropertySignatures:
        classes = [
            mapping.pair[order]
            for mapping in (*self.decisions.accepted, *self.mappings)
            if mapping.is_equivalence
            and mapping.subject.id in self.source.terms
            and mapping.object.id in self.target.terms
        ]
        return PropertySignatures(nodes, [self.source, self.target][order], classes)

    def _anchors(self, nodes: Nodes, order: slice, schema: SchemaEvidence) -> Anchors:
        decisions = self.decisions
        source_nodes, target_nodes = nodes.of_id[order]

        def numbered(pairs: Iterable[tuple[str, str]]) -> list[tuple[int, int]]:
            known = (
                (source_nodes[a], target_nodes[b])
                for a, b in pairs
                if a in source_nodes and b in target_nodes
            )
            return [(min(pair), max(pair)) for pair in known]

        equivalent = decisions.equivalent
        withdrawn = [
            node_of[id]
            for side, node_of in enumerate((source_nodes, target_nodes))
            for id in (*decisions.unmatched[side], *(pair[side] for pair in equivalent))
            if id in node_of
        ]
        rejected = numbered(decisions.not_equivalent)
        return Anchors(nodes, numbered(equivalent), rejected, withdrawn, schema.allows)


def _canonical_order(ontology: Ontology) -> list[tuple[object, ...]]:
    """A key by which any two ontologies sort the same, whichever is the source."""
    return sorted(
        (t.label, t.definition, t.id, t.parents, t.synonyms) for t in ontology.terms.values()
    )
