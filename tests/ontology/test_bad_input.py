import http.server
import random
import threading

import pytest

from ontograft import InputError, Ontology

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e.org/">'
DEEP = 50_000
BOMB = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
OMN = "Prefix: : <http://e.org/>\nOntology:\nClass: A\n SubClassOf: "
OFN = "Prefix(:=<http://e.org/>)\nOntology(\n"

REFUSED = {
    "empty.obo": (" \n", "empty"),
    "binary.owl": (random.Random(0).randbytes(2000), "binary"),
    "zeros.obo": (b"format-version: 1.2\n" + bytes(100), "binary"),
    "binary.csv": (random.Random(0).randbytes(2000), "binary|not UTF-8"),
    "mixed.obo": ("[Term]\nid: A:1\nname: é\ndef: ".encode() + b"\xe9\n", "line 4: not UTF-8"),
    "page.owl": ("<!DOCTYPE html><html></html>", "a web page"),
    "prose.owl": ("Not found\n", "not in a known ontology format"),
    "other.xml": ('<?xml version="1.0"?><a/>', "its root is <a>"),
    "header.obo": ("format-version: 1.2\n", "no classes or concepts"),
    "no-id.obo": ("[Term]\nname: a\n", r"^[^,]*, line 1: this \[Term\] has no id$"),
    "joined.obo": ("[Term]\nid: A:1\n\nid: A:2\n", "line 1: .* two ids"),
    "cut.obo": ("[Term]\nid: A:10\nname: a\n[Term]\nid: A:2\nname: b\nis_a: A:1", "line 7: .*cut"),
    "columns.csv": ("x,y\n1,2\n1,2\n", "no column holds labels or ids; .* 'x', 'y'"),
    "two-ids.csv": ("id,path\n1,a > b\n2,a > b\n", "line 3: 'a > b' has two ids"),
    "vague.csv": ("id,label,parent\n1,a,\n2,a,\n3,b,a\n", "line 4: .*any of 1, 2"),
    "long.txt": (" > ".join(map("s{}".format, range(500))), "limit of 100"),
    "shape.json": ('{"graphs": [{"nodes": [{"id": 5}]}]}', "nodes, item 1: .*wrong kind"),
    "edge.json": ('{"graphs": [{"edges": [{"sub": "a"}]}]}', "edges, item 1: .*'pred'"),
    "prefix.ofn": (OFN + "Declaration(Class(x:A)))", "line 3: .*undefined prefix at 'x:A"),
    "bomb.rdf": (
        f'<!DOCTYPE r [<!ENTITY e0 "ha">{BOMB}]>{RDF}<e:a><e:b>&e9;</e:b></e:a></rdf:RDF>',
        "entities expand",
    ),
    "deep.rdf": (RDF + "<e:a>" * DEEP + "</e:a>" * DEEP + "</rdf:RDF>", "limit of 256"),
    "deep.jsonld": ('{"@graph":' * DEEP + "{}" + "}" * DEEP, "limit of 100"),
    "deep.json": ('{"graphs":' + "[" * DEEP + "]" * DEEP + "}", "limit of 100"),
    "deep.ofn": (OFN + "ObjectComplementOf(" * DEEP, "line 3: .*limit of 100"),
    "deep.omn": (OMN + "(" * DEEP + "B" + ")" * DEEP, "line 4: .*limit of 100"),
    "unbracketed.omn": (OMN + "p some " * DEEP + "B", "nested too deeply|not valid"),
    "deep.ttl": ("<a> <b> " + "<<( <a> <b> " * DEEP + "<c>" + " )>>" * DEEP + " .", "limit of 100"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_one_line_names_the_file_and_the_cause(load, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as error:
        load(name, content)
    assert error.value.source.endswith(name)
    assert "\n" not in str(error.value)


def test_deep_and_circular_blank_nodes_are_read(load, turtle):
    nested = "[ owl:intersectionOf ( " * 3000 + "ex:B" + " ) ]" * 3000
    ontology = load(
        "deep.ttl",
        turtle(
            f"ex:B a owl:Class . ex:A a owl:Class ; rdfs:subClassOf {nested} , _:x . "
            "_:x owl:intersectionOf _:l . _:l rdf:first _:x ; rdf:rest _:l ."
        ),
    )
    assert ontology.terms["ex:A"].parents == ("ex:B",)


def test_external_entities_are_not_read(write, load):
    secret = write("secret.txt", "hidden").as_uri()
    body = f'<!DOCTYPE r [<!ENTITY x SYSTEM "{secret}">]>{RDF}<e:a><e:b>&x;</e:b></e:a></rdf:RDF>'
    with pytest.raises(InputError, match="Entity 'x'"):
        load("a.rdf", body)


def test_nothing_is_fetched(load, write, turtle):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/x"
        write("catalog-v001.xml", f'<catalog><uri name="{url}" uri="{url}.owl"/></catalog>')
        loaded = [
            load("a.ttl", turtle(f"ex: a owl:Ontology ; owl:imports <{url}> . ex:A a owl:Class .")),
            load("b.obo", f"import: {url}\n[Term]\nid: A:1\nname: a\n"),
            load("c.ofn", OFN + f"Import(<{url}>) Declaration(Class(:A)))"),
        ]
        with pytest.raises(InputError, match="never fetched"):
            load("d.jsonld", f'{{"@context": "{url}", "@id": "a"}}')
        with pytest.raises(InputError, match="no classes"):
            load("e.rdf", f'<!DOCTYPE r SYSTEM "{url}">{RDF}</rdf:RDF>')
        server.shutdown()
    assert all(url in ontology.warnings[0] for ontology in loaded)
    assert requests == []


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Ontology.load(tmp_path / "none.obo")
