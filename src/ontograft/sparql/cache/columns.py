"""Giving a stored answer's columns the names that another caller chose."""

import json
from collections.abc import Mapping

from lxml import etree

from ontograft.sparql.backends.results import COLUMN_NAME, RESULTS


def rename_columns(body: bytes, format: str, names: Mapping[str, str]) -> bytes:
    r"""A whole answer in "json", "xml", "csv" or "tsv", with nothing changed but those names.

    >>> rename_columns(b'?a\t?b\n"a"\t"?b"\n', "tsv", {"a": "b", "b": "c"})
    b'?b\t?c\n"a"\t"?b"\n'
    """
    if format == "json":
        return _in_json(body, names)
    if format == "xml":
        return _in_xml(body, names)
    header, end, rows = body.partition(b"\n")
    renamed = COLUMN_NAME.sub(lambda name: names.get(name[0], name[0]), header.decode())
    return renamed.encode() + end + rows


def _in_json(body: bytes, names: Mapping[str, str]) -> bytes:
    answer = json.loads(body)
    head, results = answer["head"], answer["results"]
    head["vars"] = [names.get(name, name) for name in head["vars"]]
    results["bindings"] = [
        {names.get(name, name): term for name, term in row.items()} for row in results["bindings"]
    ]
    return json.dumps(answer, separators=(",", ":")).encode()


def _in_xml(body: bytes, names: Mapping[str, str]) -> bytes:
    root = etree.fromstring(body, etree.XMLParser(resolve_entities=False))
    for path in ("head/variable", "results/result/binding"):
        for element in root.iterfind(path, {None: RESULTS.strip("{}")}):
            name = element.get("name", "")
            element.set("name", names.get(name, name))
    # In ASCII with character references, it is right whatever charset the header names.
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding="us-ascii")
