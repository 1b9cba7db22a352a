"""A query's terms, with one spelling for each: prefixes expanded, and literals in one piece."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ontograft.sparql.syntax import Query

TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
_STANDARD = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
_LONGEST_NAMESPACE = 200
_LOCAL_NAME = re.compile(r"(?s)(.*[/#:])?(.+)")


def is_variable(term: str) -> bool:
    return len(term) > 1 and term[0] == "?"


def is_iri(term: str) -> bool:
    return len(term) > 2 and term[0] == "<" and term[-1] == ">"


def is_constant(term: str) -> bool:
    return is_iri(term) or term[0] == '"' or (term[0] in "+-.0123456789" and term[-1].isdigit())


def split_iri(iri: str) -> tuple[str, str]:
    """The namespace and the local name.

    >>> split_iri("<http://x/y#z>"), split_iri("<http://x/y/>")
    (('http://x/y#', 'z'), ('http://x/', 'y/'))
    """
    found = _LOCAL_NAME.fullmatch(iri[1:-1])
    return (found[1] or "", found[2]) if found else ("", "")


def guess_prefixes(queries: Iterable[Query]) -> dict[str, str]:
    """What the prefixes mean that an endpoint knows, and that its users need not declare.

    One stands for what other queries declare it as, or else for the namespace that they write in
    full before the same local names.

    >>> guess_prefixes([Query("ASK { ?s s:name ?o }"), Query("ASK { ?s <http://s/name> ?o }")])
    {'s': 'http://s/'}
    """
    declared: Counter[tuple[str, str]] = Counter()
    bare: Counter[tuple[str, str]] = Counter()
    full: dict[str, Counter[str]] = defaultdict(Counter)
    for query in queries:
        declared.update(query.prefixes.items())
        for kind, text in query.tokens:
            if kind == "name":
                prefix, _, local = text.partition(":")
                bare[prefix, local] += 1
            elif kind == "iri":
                namespace, local = split_iri(text)
                full[local][namespace] += 1
    shared: Counter[tuple[str, str]] = Counter()
    for (prefix, local), count in bare.items():
        for namespace, uses in full.get(local, {}).items():
            shared[prefix, namespace] += min(count, uses)
    unknown = {prefix for prefix, _ in bare} - set(_STANDARD)
    guessed: dict[str, str] = {}
    for votes in (declared, shared):
        for prefix, namespace in sorted(votes, key=lambda pair: (-votes[pair], pair)):
            taken = votes is shared and namespace in guessed.values()
            if prefix in unknown and not taken and len(namespace) <= _LONGEST_NAMESPACE:
                guessed.setdefault(prefix, namespace)
    return guessed


def read_terms(query: Query, prefixes: Mapping[str, str]) -> list[str]:
    """The tokens after the prologue. An IRI is in angle brackets, and a literal in double quotes.

    >>> print(*read_terms(Query("ASK { _:b s:p 'x'@EN, '1'^^xsd:int }"), {"s": "http://s/"}))
    ASK { ?_:b <http://s/p> "x"@en , "1" }
    """
    terms: list[str] = []
    for kind, text in query.tokens:
        if len(terms) > 1 and terms[-1] == "^^":
            terms.pop()
        elif kind == "language" and terms:
            terms[-1] += text.lower()
        elif kind == "name":
            prefix, _, local = text.partition(":")
            namespace = prefixes.get(prefix) or _STANDARD.get(prefix, prefix + ":")
            terms.append("<" + namespace + local.replace("\\", "") + ">")
        elif kind == "string":
            quotes = 3 if text.startswith(text[0] * 3) else 1
            terms.append(f'"{text[quotes:-quotes]}"')
        elif kind == "number" and text.endswith("."):
            terms += [text[:-1], "."]
        elif kind == "blank":
            terms.append("?" + text)
        else:
            terms.append(TYPE if text == "a" else text)
    return terms
