"""What holds for any input of our own parsers. pytest tries a few hundred; with atheris installed,

python tests/fuzz/test_fuzz.py TARGET FOLDER -max_total_time=600 -rss_limit_mb=1024

goes on for ten minutes, and leaves in FOLDER one input for each kind of fault. `SEEDS` lists the
targets.
"""

import logging
import random
import re
import sys
import tempfile
import time
import traceback
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from pyoxigraph import QuerySolutions, QueryTriples, RdfFormat, Store

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["ontograft"]) if __name__ == "__main__" else nullcontext():
    import ontograft.ontology.fhir
    import ontograft.ontology.json_tree
    import ontograft.ontology.loading
    import ontograft.ontology.mesh  # noqa: F401
    from ontograft.core.inputs import read_texts
    from ontograft.errors import OntograftError
    from ontograft.grounding.examples import read_examples
    from ontograft.ontology import Ontology
    from ontograft.sparql.logs import read_log
    from ontograft.sparql.normalise import query_key
    from ontograft.sparql.syntax import Query
    from ontograft.tables import read_table, save_table, split_free_text

SCRATCH = tempfile.TemporaryDirectory()
STORE = Store()
STORE.load("<a:x> a <a:C> ; <a:p> 1, <a:y> . <a:y> <a:p> 0, 'x'@en .", RdfFormat.TURTLE)


def read(reader, name, data, **options):
    """None for a refusal. Any other error is a fault."""
    path = Path(SCRATCH.name, name)
    path.write_bytes(data)
    with suppress(OntograftError):
        return reader(path, **options)


def terms(name, data):
    ontology = read(Ontology.load, name, data)
    return ontology and (ontology.terms, ontology.obsolete, ontology.properties)


def as_on_windows(data):
    """The same text with a byte order mark and CRLF, if it is plain UTF-8."""
    plain = data.decode(errors="replace").encode() == data and not re.search(rb"[\0\r\xef]", data)
    return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") if plain else data


def obo(data):
    assert terms("a.obo", data) == terms("a.obo", as_on_windows(data)), "line ends matter"
    text = " ".join(data[-40:].decode(errors="ignore").replace("\0", "").split())
    escaped = re.sub(r'[\\"!{]', r"\\\g<0>", text)
    stanza = f'[Term]\nid: A:1\nname: {escaped} ! note\ndef: "{escaped}" [a:b]\n'
    term = terms("a.obo", stanza.encode())[0]["A:1"]
    assert not text or (term.label, term.definition) == (text, text), "a text changed"


def tables(data):
    name = "a.json" if data[:1] in b"[{" else ("a.csv", "a.txt", "a.tsv")[len(data) % 3]
    terms(name, data)
    table = read(read_table, name, data, expected=["id", "label"])
    if table and table.rows:
        assert {len(row) for row in table.rows} == {len(table.columns)}, "ragged rows"
        assert all(all(split_free_text(cell)) for cell in table.rows[0]), "an empty value"
        other = read(read_table, name, as_on_windows(data), expected=["id", "label"])
        assert b'"' in data or (other and other.rows) == table.rows, "line ends matter"
        if {"id", "label"} <= set(table.columns):
            save_table(table, saved := Path(SCRATCH.name, f"b.{table.format}"))
            again = read(read_table, saved.name, saved.read_bytes(), expected=["id", "label"])
            assert again and again.rows == table.rows, "saving changed the rows"


def sound_terms(name, data):
    """The ontology, if it is read. It then has terms that can be written, each with a label."""
    ontology = read(Ontology.load, name, data)
    for term in ontology.terms.values() if ontology else ():
        assert term.id.strip() and term.label.strip(), "a term with no id or label"
        (term.id + term.label + term.definition).encode()
    return ontology


def taxonomies(data):
    ontology = sound_terms(("a.csv", "a.txt")[len(data) % 2], data)
    if ontology and ontology.layout and ontology.layout.shape in ("codes", "indentation"):
        assert not ontology.cycles or ontology.layout.code != ontology.layout.id, "a cycle of codes"


def trees(data):
    sound_terms("a.json", data)


def fhir(data):
    xml = b'<CodeSystem xmlns="http://hl7.org/fhir">%b</CodeSystem>'
    sound_terms("a", (xml if data[:1] == b"<" else b'{"resourceType": "CodeSystem", %b}') % data)


def mesh(data):
    sound_terms("a.xml", b"<DescriptorRecordSet>%b</DescriptorRecordSet>" % data)


def corpora(data):
    """The data is a corpus of short texts, and then each kind of file in a folder."""
    (folder := Path(SCRATCH.name, "corpus")).mkdir(exist_ok=True)
    for name in "a.txt", "a.tsv", "b.json":
        (folder / name).write_bytes(data)
    for path in folder / "a.tsv", folder:
        with suppress(OntograftError):
            "".join(read_texts(path).texts).encode()
            assert all(example.text.strip() for example in read_examples(path)), "an empty text"


def logs(data):
    log, other = (read(read_log, "a.log", saved) for saved in (data, as_on_windows(data)))
    if log:
        assert log.rows == sorted(set(log.rows)) and "".join(log.queries).encode() is not None
        same = other and [q.split() for q in other.queries] == [q.split() for q in log.queries]
        assert same, "line ends matter"
    query = "ASK {} #" + data[-40:].decode(errors="ignore")
    line = f'::1 - - [1/May/2014:00:29:09 +0100] "GET /?query={quote_plus(query)} HTTP/1.1" 200 1\n'
    assert read(read_log, "a.log", line.encode()).queries == [query], "a query changed"


def outcome(text):
    try:
        answer = STORE.query(text)
        if isinstance(answer, QuerySolutions):
            return sorted(re.sub(r"_:\w+", "_", str(list(map(str, row)))) for row in answer)
        if isinstance(answer, QueryTriples):
            return sorted(re.sub(r"_:\w+", "_", str(triple)) for triple in answer)
        return bool(answer)
    except (SyntaxError, RuntimeError, OSError):
        return "refused"


def keys(data):
    """A key is a query too. If every query answers as its key does, so do two that share one."""
    with suppress(OntograftError):
        query = Query(text := data.decode(errors="ignore"))
        key, _ = query_key(query).text, (query.may_update, query.limit, query.volatile)
        twin = key.removeprefix("=")
        # Nothing that might call a server is run, nor what is slow, or free to choose its rows.
        unfit = re.search(r"(?i)serv|\\u(?!00e9)|limit|offset|sample|group_concat|reduced", text)
        small = len(text) < 400 and len(re.findall(r"[?$(\[{]", text)) < 30
        if small and not (unfit or query.volatile) and query_key(Query(twin)).text == key:
            assert outcome(text) == outcome(twin), "one key, two answers"


def in_linear_time(target, data, chance):
    """Repeat a piece of the input: four times the length may not take ten times as long."""
    start = chance.randrange(len(data) + 1)
    piece = data[start : start + chance.choice([1, 1, 2, 3, 5, 8, 20, 60])] or b" "
    ending = data[start:] if chance.random() < 0.7 else b"x\n"

    def cost(length):
        began = time.process_time()
        target(data[:start] + piece * (length // len(piece)) + ending)
        return time.process_time() - began

    if cost(4000) > 0.015:
        for length in (4000, 16_000):  # Twice, since one measure may be noise.
            if cost(4 * length) < 10 * cost(length):
                return
        raise AssertionError(f"super-linear in {piece[:2]!r}, repeated from byte {start}")


BAKERY = (Path(__file__).parents[1] / "ontology" / "bakery" / "bakery.obo").read_bytes()
SEEDS = {
    obo: [
        BAKERY,
        b'idspace: A http://a/\nimport: b\n[Term]\nid: A:1\nname: a {b="c"} ! d\nunion_of: A:2\n'
        b'property_value: IAO:0000118 "x" xsd:string\nrelationship: r A:2 {all_only="true"}\n',
    ],
    tables: [
        b'Title\n\nid,label,parent,synonyms\n1,tea,,"a; b(c;d)"\n2,"x, y",1|3,[1]\nTotal,2\n',
        b"Level 1;Level 2;definition\nFood;;all\n;Tea;'=hot\n",
        b"# v2\n1 - Food > Tea\n2 - Food > Tea > Oolong\n",
        b"```\n| id | label |\n|---|---|\n| 1 | tea |\n```\n",
        b"- tea\n- milk\n",
        b"sep=\t\nid\tlabel\tpath\n1\ttea\ta/b\n",
        b'{"terms": [{"id": 1, "label": "tea", "parents": [2, "x"]}, {"id": 2.5e1}], "v": null}',
    ],
    taxonomies: [
        b"Key,Parent key,Code,Title_EN,Title_FR\n1,,A,Tools,Outils\n2,1,10,Saws,Scies\n",
        b"A,Farming\n01,Crops\n01.1,Rice\n31-33,Making\n311,Food\n",
        b"code;name\n10000000-1;Pets\n10100000-2;Cats\n10101500-3;Manx\n20000000-4;Ore\n",
        b"Level,Ref,Heading,narrower\n1,r1,Tools,r2\n2,r2,- Saws,\n1,r3,Paint,\n",
        b"Segment,Segment Title,Family,Family Title\n1,Pets,11,Cats\n,,12,Dogs\n",
        b"1. Tools\n  1.1 Saws\n\t1.10 Axes\n",
        b"Tools,,\n,Saws,\n,,Hacksaws\n",
        b"<http://a/1>\ttool\t01\n<http://a/2>\tsaw\t011\n",
    ],
    trees: [
        b'{"name": "a", "id": 1, "children": [{"name": "b", "children": ["c"], "is a": {}}]}',
        b'{"a": {"b": ["c", {"d": null}], "e": {}}}',
        b'{"v": 1, "groups": [{"code": "1", "title": {"en": "a"}, "classes": [{"code": "11"}]}]}',
        b'{"01": {"name": "a", "broader": [{"uri": "02"}]}, "02": {"name": "b"}}',
    ],
    fhir: [
        b'"url": "http://a/b", "property": [{"code": "p", "uri": "http://hl7.org/fhir/concept-prop'
        b'erties#parent"}], "concept": [{"code": "a", "display": "A", "concept": [{"code": "b", '
        b'"designation": [{"language": "de", "use": {"code": "definition"}, "value": "B"}], '
        b'"property": [{"code": "p", "valueCoding": {"code": "a"}}, {"code": "child"}]}]}]',
        b'<version value="1"/><concept><code value="a"/><display value="A"/><property><code '
        b'value="status"/><valueCode value="retired"/></property><concept><code value="b"/>'
        b"</concept></concept>",
    ],
    mesh: [
        b"<DescriptorRecord><DescriptorUI>D1</DescriptorUI><DescriptorName><String>a</String>"
        b"</DescriptorName><TreeNumberList><TreeNumber>T1.2</TreeNumber></TreeNumberList><ConceptL"
        b'ist><Concept PreferredConceptYN="Y"><ScopeNote>b</ScopeNote><TermList><Term><String>c'
        b"</String></Term></TermList></Concept></ConceptList></DescriptorRecord>",
        b"<SupplementalRecord><SupplementalRecordUI>C1</SupplementalRecordUI></SupplementalRecord>",
    ],
    corpora: [
        b'On "saws"\t<http://a/1> <http://a/2>\nOn axes\t<http://a/3>\n',
        b"<http://a/1>\tsaw\naxe\n",
        b'{"text": "On saws", "subjects": [{"uri": "http://a/1"}, {"label": "axe"}]}',
    ],
    logs: [
        b'::1 - - [1/May/2014:00:29:09 +0100] "GET /s?query=ASK+%7B%7D\\x22 HTTP/1.1" 200 1\n',
        b'04f5 [02/May/2010 00:00:00 -0600] "R" "/sparql?update=DROP+ALL"\n',
        b"anonymizedQuery\ttimestamp\nASK+%7B%7D\t2017-06-12 00:00:00\n",
        b"10:12:01 INFO [7] GET /?query=ASK\n10:12:01 [7] Query = \nASK {}\n10:12:02 [7] 200 OK\n",
        b'{"query": "ASK {}"}\n{"id": 1}\n',
        b'n,query\n1,"ASK\n{}"\n',
    ],
    keys: [
        b"PREFIX : <a:> SELECT ?s ?o WHERE { ?s :p ?o . FILTER(?o<2 && $o > -1.0) . } ORDER BY ?o",
        b"prefix e: <a:> SELECT ?s { ?s a e:C . OPTIONAL { ?s <a:p>+ ?o } VALUES ?o { 1 true } }",
        b"PREFIX : <a:> SELECT * { { SELECT (COUNT(?o) AS ?s) { [] :p? ?o } } ?x ?p 'x'@en } #a",
        b"BASE <a:/> PREFIX : <a:> CONSTRUCT { ?s :q _:b . } { ?s ^:p ?o ; !:p ?x }",
        b"ASK { ?s ?p 1 . FILTER(!BOUND(?o) || CONCAT() != '''\\u00e9'''^^<a:t>) MINUS { } }",
        b"PREFIX a: <a:> DESCRIBE ?s { {?s a:p (1)} UNION { BIND(a:x AS ?s) FILTER EXISTS {} } }",
    ],
}


@pytest.mark.parametrize("target", SEEDS)
def test_damaged_samples(target):
    chance = random.Random(0)
    for _ in range(150):
        data, other = chance.choices(SEEDS[target], k=2)
        at, start = chance.randrange(len(data)), chance.randrange(len(other))
        target(data[:at] + other[start:][: chance.randrange(4)] + data[at + chance.randrange(4) :])


def fuzz(target, folder, options):
    def attempt(data):
        try:
            target(data)
            if (number := zlib.crc32(data)) % 20 == 0:
                in_linear_time(target, data, random.Random(number))
        except Exception as error:
            line = traceback.extract_tb(error.__traceback__)[-1].lineno
            kind = f"{line}-{quote_plus(repr(error).partition(', rep')[0][:50])}"
            fault = folder / f"fault-{kind if isinstance(error, AssertionError) else line}"
            if not fault.exists() or len(data) < fault.stat().st_size:
                fault.write_bytes(data)

    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    text = b" ".join(SEEDS[target])
    words = {*re.findall(rb"\S{1,30}\s", text), *re.findall(rb"\w+|\W", text)}
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    options = [f"-dict={folder}/words", f"-artifact_prefix={folder}/", *options]
    logging.disable()
    atheris.Setup([__file__, str(corpus), *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz({t.__name__: t for t in SEEDS}[sys.argv[1]], Path(sys.argv[2]), sys.argv[3:])
