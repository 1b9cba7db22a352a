"""`--merged` splices changes into the text of each syntax of RDF and OWL."""

import csv
import difflib
import gzip
import re
from dataclasses import replace

import obonet
import pyhornedowl
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import OWL, RDF, RDFS, SKOS
from rdflib.compare import isomorphic

from ontograft import Placer
from ontograft.errors import OutputError
from ontograft.export import Changes, Edge, Merge, NewSynonym, write_merged
from ontograft.export.merging.functional import FunctionalText
from ontograft.ontology import Expression, Ontology, Restriction, Synonym, Term

OBO = "http://purl.obolibrary.org/obo/"
EX = rdflib.Namespace(OBO + "EX_")
XL = rdflib.Namespace("http://www.w3.org/2008/05/skos-xl#")
PART = Restriction("BFO:0000050", "EX:1")
FUNCTIONAL = f"""\
Prefix(obo:=<{OBO}>)
Prefix(rdfs:=<{RDFS}>)

Ontology(<{OBO}ex.owl>

Declaration(Class(obo:EX_1))
Declaration(Class(obo:EX_3))
Declaration(Class(obo:EX_5))
Declaration(ObjectProperty(obo:BFO_0000050))

SubObjectPropertyOf(Annotation(rdfs:comment "a ) #") ObjectPropertyChain(obo:BFO_0000050 \
obo:BFO_0000050) obo:BFO_0000050)

# Class: obo:EX_1 (drink)

AnnotationAssertion(rdfs:label obo:EX_1 "drink")

# Class: obo:EX_3 (tea)

AnnotationAssertion(rdfs:label obo:EX_3 "tea")
SubClassOf(Annotation(rdfs:comment "why") obo:EX_3 obo:EX_1)

# Class: obo:EX_5 (cha)

AnnotationAssertion(rdfs:label obo:EX_5 "cha")
SubClassOf(obo:EX_5 obo:EX_1)


DisjointClasses(Annotation(rdfs:comment "kept") obo:EX_1 obo:EX_3 obo:EX_5)
)
"""
RDF_XML = f"""\
<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [ <!ENTITY obo "{OBO}"> <!-- it's ]> here --> ]>
<rdf:RDF xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}">

  <!-- {OBO}EX_1 -->
  <owl:Class rdf:about="&obo;EX_1" rdfs:label="drink > all"/>

  <!-- {OBO}EX_3 -->
  <owl:Class rdf:about="&obo;EX_3">
    <rdfs:subClassOf rdf:resource="&obo;EX_1"/>
    <rdfs:label><![CDATA[tea]]></rdfs:label>
  </owl:Class>
  <owl:Axiom>
    <owl:annotatedSource rdf:resource="&obo;EX_3"/>
    <owl:annotatedProperty rdf:resource="{RDFS}subClassOf"/>
    <owl:annotatedTarget rdf:resource="&obo;EX_1"/>
    <rdfs:comment>why</rdfs:comment>
  </owl:Axiom>

  <!-- {OBO}EX_5 -->
  <owl:Class rdf:about="&obo;EX_5">
    <rdfs:subClassOf><owl:Class rdf:about="&obo;EX_1"/></rdfs:subClassOf>
    <rdfs:label>cha</rdfs:label>
  </owl:Class>
</rdf:RDF>
"""
TURTLE = f"""\
@prefix EX: <{EX}> .
@prefix owl: <{OWL}> .
@prefix rdfs: <{RDFS}> .

###  {OBO}EX_1
EX:1 a owl:Class ; rdfs:label "drink" .

###  {OBO}EX_3
EX:3 a owl:Class ;
     rdfs:subClassOf EX:1 ;
     rdfs:label "tea" .

###  {OBO}EX_5
EX:5 a owl:Class ;
     rdfs:subClassOf EX:1 ;
     rdfs:label "cha" .
"""
OWL_XML = "".join(
    [
        f'<Ontology xmlns="{OWL}" ontologyIRI="{OBO}ex.owl">\n  <Prefix name="obo" IRI="{OBO}"/>\n',
        *(f'  <Declaration><Class IRI="{EX}{n}"/></Declaration>\n' for n in "135"),
        *(
            f'  <SubClassOf>\n    <Class abbreviatedIRI="obo:EX_{n}"/>\n'
            f'    <Class IRI="{EX}1"/>\n  </SubClassOf>\n'
            for n in "35"
        ),
        *(
            '  <AnnotationAssertion><AnnotationProperty abbreviatedIRI="rdfs:label"/>'
            f"<IRI>{EX}{n}</IRI><Literal>{label}</Literal></AnnotationAssertion>\n"
            for n, label in (("1", "drink"), ("3", "tea"), ("5", "cha"))
        ),
        "</Ontology>\n",
    ]
)
N_TRIPLES = "".join(
    sorted(rdflib.Graph().parse(data=TURTLE).serialize(format="nt").splitlines(True))
)
SOURCES = {
    "edit.owl": FUNCTIONAL,
    "xml.owl": RDF_XML,
    "owl-xml.owl": OWL_XML,
    "a.ttl": TURTLE,
    "a.nt": N_TRIPLES,
}
WHOLE = Term(
    "EX:2",
    'a "hot" <drink> & é\\',
    "Two\nlines.",
    (Synonym("brew", sources=("PMID:2",)),),
    ("EX:1",),
    (PART,),
    defined_as=(Expression("and", ("EX:1",), (PART,)),),
    definition_sources=("PMID:1",),
)


@pytest.fixture
def merged(tmp_path, load, caplog):
    def merged(text, name, changes):
        write_merged(changes, load(text, name), tmp_path / f"new-{name}")
        assert "anew" not in caplog.text
        return (tmp_path / f"new-{name}").read_bytes().decode()

    return merged


def only_adds_lines(before, after):
    remaining = iter(after.splitlines(keepends=True))
    return all(line in remaining for line in before.splitlines(keepends=True))


def shape(ontology):
    return {
        term.id: (term.label, term.parents, {synonym.text for synonym in term.synonyms})
        for term in (*ontology.terms.values(), *ontology.obsolete.values())
    }


@pytest.mark.parametrize("name", SOURCES)
def test_additions_are_whole_lines_in_the_files_own_syntax(merged, tmp_path, name):
    before = SOURCES[name].replace("\n", "\r\n")
    first = Term("EX:0", "first", parents=("EX:1",))
    more = (NewSynonym("EX:1", "beverage"), NewSynonym("EX:5", "chai"))
    changes = Changes((first, WHOLE), (Edge("EX:5", "EX:2"),), synonyms=more)
    after = merged(before, name, changes)
    assert only_adds_lines(before, after)
    assert "\n" not in after.replace("\r\n", "").replace("Two\nlines", "")
    old, new = Ontology.load(tmp_path / name), Ontology.load(tmp_path / f"new-{name}")
    assert (new.format, shape(new)) == (old.format, shape(changes.applied_to(old)))
    term = new.terms["EX:2"]
    assert (term.defined_as, PART in term.restrictions) == (WHOLE.defined_as, True)
    assert "PMID:1" in after and "PMID:2" in after


@pytest.mark.parametrize("name", SOURCES)
def test_a_move_and_a_merge_take_out_only_their_own_statements(merged, tmp_path, name):
    deleted = (Edge("EX:3", "EX:1"), Edge("EX:5", "EX:1"))
    new_term = Term("EX:2", "hot drink", parents=("EX:1",))
    changes = Changes((new_term,), (Edge("EX:3", "EX:2"),), deleted, (Merge("EX:5", "EX:3"),))
    after = merged(SOURCES[name], name, changes)
    expected = shape(changes.applied_to(Ontology.load(tmp_path / name)))
    assert shape(Ontology.load(tmp_path / f"new-{name}")) == expected
    assert "why" not in after and "(cha)" not in after


def test_functional_syntax_is_as_the_owl_api_writes_it(merged):
    term = Term("EX:4", "mate", "A tea.", parents=("EX:3",), definition_sources=("PMID:1",))
    after = merged(FUNCTIONAL, "edit.owl", Changes((term,)))
    xref = "<http://www.geneontology.org/formats/oboInOwl#hasDbXref>"
    differences = difflib.unified_diff(FUNCTIONAL.splitlines(), after.splitlines(), n=0)
    assert [line[1:] for line in differences if line[:2] not in ("--", "++", "@@")] == [
        "Declaration(Class(obo:EX_4))",
        "Declaration(AnnotationProperty(obo:IAO_0000115))",
        f"Declaration(AnnotationProperty({xref}))",
        "# Class: obo:EX_4 (mate)",
        "",
        f'AnnotationAssertion(Annotation({xref} "PMID:1") obo:IAO_0000115 obo:EX_4 "A tea.")',
        'AnnotationAssertion(rdfs:label obo:EX_4 "mate")',
        "SubClassOf(obo:EX_4 obo:EX_3)",
        "",
    ]
    assert after.index("(tea)") < after.index("(mate)") < after.index("(cha)")


@pytest.mark.parametrize(("name", "comment"), [("xml.owl", "<!-- %s -->"), ("a.ttl", "###  %s")])
def test_new_terms_are_sorted_in_under_comments_like_the_files(merged, name, comment):
    terms = tuple(Term(f"EX:{n}", f"term {n}") for n in "0246")
    after = merged(SOURCES[name], name, Changes(terms))
    places = [after.index(comment % f"{EX}{n}") for n in "0123456"]
    assert places == sorted(places)
    assert "why" not in SOURCES[name] or after.index("why") < places[4]


def test_a_layout_that_cannot_be_spliced_keeps_every_triple(tmp_path, load, caplog):
    nested = '<owl:Class rdf:about="&obo;EX_7"><rdfs:label>brew</rdfs:label></owl:Class>'
    text = RDF_XML.replace('<owl:Class rdf:about="&obo;EX_1"/>', nested)
    write_merged(Changes(deleted=(Edge("EX:5", "EX:7"),)), load(text, "a.owl"), tmp_path / "b.owl")
    expected = rdflib.Graph().parse(tmp_path / "a.owl").remove((EX["5"], RDFS.subClassOf, None))
    assert isomorphic(rdflib.Graph().parse(tmp_path / "b.owl"), expected)
    assert "is written anew" in caplog.text


def test_a_translation_that_would_damage_axioms_is_refused(tmp_path, load):
    with pytest.raises(OutputError, match="annotated DisjointClasses and SubObjectPropertyOf"):
        write_merged(Changes(), load(FUNCTIONAL, "edit.owl"), tmp_path / "a.ttl")


def test_manchester_syntax_is_never_silently_converted(tmp_path, load, caplog):
    ontology = load(f"Prefix: : <{EX}>\nOntology: <{OBO}ex>\nClass: :a\n", "a.owl")
    with pytest.raises(OutputError, match="does not edit OWL Manchester syntax"):
        write_merged(Changes(), ontology, tmp_path / "b.owl")
    write_merged(Changes(), ontology, tmp_path / "b.ttl")
    assert "written anew as Turtle" in caplog.text


def test_any_ontology_converts_to_functional_syntax(tmp_path, tea, insertion):
    write_merged(insertion, tea, tmp_path / "a.ofn")
    assert shape(Ontology.load(tmp_path / "a.ofn")) == shape(insertion.applied_to(tea))


def test_obo_stanzas_go_in_the_order_of_ids(merged, tea_text):
    link = Restriction("RO:0002202", "EX:1")
    terms = Term("EX:0", "first"), Term("EX:25", "mate", restrictions=(link,))
    after = merged(tea_text, "a.obo", Changes(terms))
    ids = [line[4:] for line in after.splitlines() if line.startswith("id: ")]
    assert ids == ["EX:0", "EX:1", "EX:2", "EX:25", "EX:3", "EX:4", "RO:0002202", "part_of"]
    assert only_adds_lines(tea_text, after)


SCHEME = f"""@prefix skos: <{SKOS}> . @prefix xl: <{XL}> . @prefix EX: <{EX}> .
EX:s a skos:ConceptScheme ; skos:hasTopConcept EX:1, EX:2 .
EX:1 a skos:Concept ; skos:topConceptOf EX:s ; skos:inScheme EX:s ; xl:prefLabel EX:l1 .
EX:2 a skos:Concept ; skos:topConceptOf EX:s ; xl:prefLabel EX:l2 .
EX:3 a skos:Concept ; skos:broader EX:2 ; skos:inScheme EX:s ; xl:prefLabel EX:l3 .
EX:l1 xl:literalForm "drink"@en . EX:l2 xl:literalForm "tea"@en . EX:l3 xl:literalForm "cha"@en .
"""


def test_skos_keeps_its_top_concepts_and_label_resources(merged):
    terms = Term("EX:8", "food"), Term("EX:9", "hot drink", "", (Synonym("brew"),), ("EX:1",))
    changes = Changes(
        terms, (Edge("EX:2", "EX:9"),), (Edge("EX:3", "EX:2"),), (Merge("EX:3", "EX:2"),)
    )
    graph = rdflib.Graph().parse(data=merged(SCHEME, "a.ttl", changes))
    tops = {EX["1"], EX["8"]}
    assert set(graph[EX.s : SKOS.hasTopConcept]) == set(graph[: SKOS.topConceptOf : EX.s]) == tops
    assert set(graph[: SKOS.inScheme : EX.s]) == {EX[n] for n in "12389"}

    def labels(concept, kind):
        return [text.n3() for text in graph.objects(EX[concept], XL[kind] / XL.literalForm)]

    assert (labels("9", "prefLabel"), labels("9", "altLabel")) == (
        ['"hot drink"@en'],
        ['"brew"@en'],
    )
    assert labels("3", "prefLabel") == ['"obsolete cha"@en']
    assert not list(graph[: SKOS.prefLabel])


@settings(max_examples=25, deadline=None)
@given(text=st.text(st.characters(categories=["L", "P", "S"]), min_size=1, max_size=12))
def test_any_label_stays_a_label(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("labels")
    for name in ("edit.owl", "xml.owl", "a.ttl", "a.nt"):
        (folder / name).write_text(SOURCES[name], "utf-8")
        tea = Ontology([Term("EX:1", "drink")])
        ontology = tea if name == "edit.owl" else Ontology.load(folder / name)
        path = folder / f"new-{name.replace('edit.owl', 'edit.ofn')}"
        write_merged(Changes((Term("EX:2", f"a {text}"),)), ontology, path)
        if name == "edit.owl":
            quads = FunctionalText(path.read_text("utf-8"), name).quads
        else:
            quads = Ontology.load(path).source_quads()[0]
        assert f"a {text}" in {quad.object.value for quad in quads}


def statements(path):
    """What a file states, by a parser that did not write it."""
    if path.suffix == ".obo":
        graph = obonet.read_obo(path, ignore_obsolete=False)
        return {*graph.edges, *((id, repr(data)) for id, data in graph.nodes(data=True))}
    if path.name.endswith("edit.owl"):
        return set(pyhornedowl.open_ontology_from_string(path.read_text(), "ofn").get_axioms())
    graph = rdflib.Graph().parse(path, publicID="http://example.org/")
    return {tuple(None if isinstance(n, rdflib.BNode) else n for n in triple) for triple in graph}


@pytest.mark.parametrize(
    "name", ["cl-edit.owl", "to-basic.obo", "pizza.owl", "unesco-thesaurus.nt.gz"]
)
def test_ten_terms_only_add_lines_to_a_public_ontology(shared_data, tmp_path, name):
    data = (shared_data / "ontologies" / name).read_bytes()
    source = tmp_path / name.removesuffix(".gz")
    source.write_bytes(gzip.decompress(data) if name.endswith(".gz") else data)
    ontology = Ontology.load(source)
    parents = sorted(ontology.terms)[:: len(ontology.terms) // 10][:10]
    plain = replace(WHOLE, restrictions=(), defined_as=())
    terms = [replace(plain, id=f"{id}99", label=f"new {id}", parents=(id,)) for id in parents]
    write_merged(Changes(tuple(terms)), ontology, path := tmp_path / f"new-{source.name}")
    assert only_adds_lines(source.read_bytes(), path.read_bytes())
    old, new = statements(source), statements(path)
    added = " ".join(map(str, new - old))
    assert old <= new and all(term.label in added for term in terms)


def test_requests_reach_an_odk_edit_file_as_added_lines(cases, tmp_path):
    folder = cases / "25-requests"
    ontology = Ontology.load(folder / "edit.ofn")
    placements = Placer(ontology).place_all(folder / "requests.csv")
    decided = placements.decide(lambda subject, option: option.key == ("EX:0000001", "") or None)
    changes = decided.to_changes(new_ids="EX:0002000-EX:0002999", decisions=tmp_path / "a.sqlite")
    write_merged(changes, ontology, tmp_path / "edit.ofn")
    after = (tmp_path / "edit.ofn").read_text()
    assert only_adds_lines((folder / "edit.ofn").read_text(), after)
    ids = re.findall(r"# Class: obo:EX_(\d+)", after)
    assert ids == sorted(ids) and ids[-3:-1] == ["0002000", "0002001"]
    with (folder / "requests.csv").open(newline="") as file:
        cells = [
            value for row in list(csv.reader(file))[1:] for cell in row for value in cell.split("|")
        ]
    assert [cell for cell in cells if cell.replace("EX:", "EX_") not in after] == []
