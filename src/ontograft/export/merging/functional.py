"""Editing the text of OWL's functional syntax, as an ODK edit file has it.

The OWL API writes the declarations first, and then a block of axioms for each entity under a
comment, all sorted by IRI. New axioms go where it would put them, so its next save moves nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from pyoxigraph import Literal

from ontograft.export.merging.axioms import (
    ENTITY_KINDS,
    PLAIN_DATATYPES,
    Construct,
    OwlEntity,
    Part,
    construct,
    literal,
)
from ontograft.export.merging.descriptions import prefixed_name
from ontograft.export.merging.owl_text import OwlText, StatedAxiom, axiom_order
from ontograft.export.merging.splicing import (
    LINE_FEED,
    Block,
    Splice,
    sorted_insertions,
    usual_lead,
)
from ontograft.ontology.ids import STANDARD_PREFIXES
from ontograft.ontology.vocabulary import RDFS

_NAME = r'<[^<>]*+>|[^\s()<>"#=]++'
_TOKEN = re.compile(
    r"#[^\r\n]*+|(?P<open>[A-Za-z]++)\s*+\(|(?P<close>\))"
    rf'|"(?P<text>(?:[^"\\]++|\\.)*+)"?(?:@(?P<language>[\w-]++)|\^\^(?P<datatype>{_NAME}))?'
    rf"|(?P<name>{_NAME})",
    re.DOTALL,
)
_IN_A_BLOCK = (
    "Declaration",
    "AnnotationAssertion",
    "EquivalentClasses",
    "SubClassOf",
    "DisjointClasses",
    "ClassAssertion",
    "ObjectPropertyAssertion",
)
_CLASS_COMMENT = re.compile(r"\n# Class: \S++ \(([^\r\n]*)\)")
_NOT_AXIOMS = ("Import", "Annotation")


class FunctionalText(OwlText):
    """The text of a valid file in functional syntax."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self.stated = text, []
        self._prefixes: dict[str, str] = {}
        self._head_end = 0
        self._read()

    def _read(self) -> None:
        """Parse the text with a stack of the constructs that are open."""
        stack: list[tuple[re.Match[str], list[Part]]] = []
        for token in _TOKEN.finditer(self.text):
            if token["open"]:
                stack.append((token, []))
            elif token["close"]:
                opening, parts = stack.pop()
                self._close(opening, parts, token.end(), stack)
                continue
            elif token["text"] is not None:
                stack[-1][1].append(self._literal(token))
            elif token["name"]:
                is_declared_here = stack[-1][0]["open"] == "Prefix" and token[0].endswith(":")
                stack[-1][1].append(
                    OwlEntity("IRI", token[0] if is_declared_here else self._iri(token[0]))
                )
            if len(stack) == 1 and not self.stated and not token[0].startswith("#"):
                self._head_end = token.end()

    def _close(
        self,
        opening: re.Match[str],
        parts: list[Part],
        end: int,
        stack: list[tuple[re.Match[str], list[Part]]],
    ) -> None:
        name = opening["open"]
        match parts:
            case [OwlEntity(_, prefix), OwlEntity(_, namespace)] if name == "Prefix":
                self._prefixes[prefix.removesuffix(":")] = namespace
            case [OwlEntity(_, iri)] if name in ENTITY_KINDS:
                stack[-1][1].append(OwlEntity(name, iri))
            case _ if len(stack) == 1 and name in _NOT_AXIOMS:
                self._head_end = end
            case _ if len(stack) == 1:
                gap_start = self.stated[-1].end if self.stated else self._head_end
                axiom = construct(name, parts)
                self.stated.append(StatedAxiom(axiom, gap_start, opening.start(), end))
            case _ if stack:
                stack[-1][1].append(construct(name, parts))

    def _iri(self, name: str) -> str:
        if name.startswith("<"):
            return name[1:-1]
        prefix, _, local = name.partition(":")
        namespace = self._prefixes.get(prefix) or STANDARD_PREFIXES.get(prefix)
        # What is left is a number or an anonymous individual.
        return namespace + local if namespace else f"urn:ontograft:{name}"

    def _literal(self, token: re.Match[str]) -> Literal:
        text = re.sub(r'\\(["\\])', r"\1", token["text"])
        return literal(text, token["language"], token["datatype"] and self._iri(token["datatype"]))

    def _insertions(self, axioms: list[Construct], terms: Set[str]) -> Iterator[Splice]:
        by_subject: dict[str | None, list[Construct]] = defaultdict(list)
        for axiom in axioms:
            by_subject[None if axiom.name == "Declaration" else axiom.subject].append(axiom)
        declarations = [each for each in self.stated if each.axiom.name == "Declaration"]
        yield from self._insertions_among(declarations, by_subject.pop(None, []))
        runs = self._runs()
        new, labels = {}, {}
        for iri, own in by_subject.items():
            if iri and iri in runs:
                yield from self._insertions_among(runs[iri], own)
                yield from self._renamed_comment(runs[iri][0], _label(own))
            elif iri:
                ordered = sorted(own, key=lambda axiom: axiom_order(axiom, _IN_A_BLOCK))
                new[iri], labels[iri] = "\n".join(map(self._spelled, ordered)), _label(own)
        blocks = [
            Block(iri, run[0].gap_start, run[0].start, run[-1].end, self._name(iri))
            for iri, run in runs.items()
            if iri in terms
        ]
        plain_lead = usual_lead(self.text, blocks, "\n\n")
        has_comments = not blocks or "\n# Class: " in self.text

        def lead(iri: str) -> str:
            name = self._name(iri)
            return (
                f"\n\n# Class: {name} ({labels[iri] or name})\n\n"
                if has_comments
                else plain_lead(name)
            )

        end = self.stated[-1].end if self.stated else self._head_end
        yield from sorted_insertions(self.text, blocks, new, lead, end)

    def _insertions_among(
        self, old: list[StatedAxiom], axioms: list[Construct]
    ) -> Iterator[Splice]:
        blocks = [
            Block(axiom_order(each.axiom, _IN_A_BLOCK), each.start, each.start, each.end)
            for each in old
        ]
        new = {axiom_order(axiom, _IN_A_BLOCK): self._spelled(axiom) for axiom in axioms}
        return sorted_insertions(self.text, blocks, new, lambda _: "\n", self._head_end)

    def _renamed_comment(self, first: StatedAxiom, label: str) -> Iterator[Splice]:
        """Give the comment above a block the new label, if there is one."""
        if label and (comment := _CLASS_COMMENT.search(self.text, first.gap_start, first.start)):
            yield Splice(*comment.span(1), label)

    def _runs(self) -> Mapping[str, list[StatedAxiom]]:
        """By IRI, the first run of axioms about an entity, which is its block."""
        runs: dict[str, list[StatedAxiom]] = {}
        run: list[StatedAxiom] = []
        for each in self.stated:
            subject = None if each.axiom.name == "Declaration" else each.axiom.subject
            # Two empty lines set the general axioms apart from the last block.
            is_apart = self.text.count("\n", each.gap_start, each.start) > 2
            if not run or subject != run[0].axiom.subject or is_apart:
                run = []
            if subject:
                run.append(each)
                runs.setdefault(subject, run)
        return runs

    def _name(self, iri: str) -> str:
        return prefixed_name(iri, self._prefixes) or f"<{iri}>"

    def _spelled(self, part: Part) -> str:
        if isinstance(part, OwlEntity):
            return self._name(part.iri)
        if isinstance(part, Literal):
            text = '"' + re.sub(r'["\\]', r"\\\g<0>", part.value).replace("\n", LINE_FEED) + '"'
            if part.datatype.value not in PLAIN_DATATYPES:
                return f"{text}^^{self._name(part.datatype.value)}"
            return f"{text}@{part.language}" if part.language else text
        if part.name == "Declaration" and isinstance(entity := part.parts[0], OwlEntity):
            part = replace(part, parts=(Construct(entity.kind, (entity,)),))
        return f"{part.name}({' '.join(map(self._spelled, (*part.annotations, *part.parts)))})"


def _label(axioms: list[Construct]) -> str:
    """The label that some axioms give, on one line."""
    for axiom in axioms:
        match axiom.parts:
            case (OwlEntity(_, property), _, Literal() as label) if property == RDFS + "label":
                return " ".join(label.value.split())
    return ""


def empty_document(prefixes: Mapping[str, str]) -> str:
    """An ontology with no axioms, to which a converted one's are added."""
    declarations = "".join(f"Prefix({name}:=<{iri}>)\n" for name, iri in sorted(prefixes.items()))
    return f"{declarations}\nOntology(\n)\n"
