import json
import re
import threading

import pytest

from ontograft import OntograftError, make_triplets
from ontograft.audit.triplets.facts import FACT_KINDS, Fact
from ontograft.audit.triplets.llm_generation import _worked_examples
from ontograft.audit.triplets.llm_validation import paraphrase_error
from ontograft.audit.triplets.verbalisation import EntityNames, sentence_frames
from ontograft.llm import LanguageModel
from ontograft.ontology import Ontology, Property, Term

NONSENSE = re.compile(r"\b(?:[bdfgkmprt][aiou]){4}\b")


def obedient(prompt):
    denied = "never " if " not " in prompt else ""
    lower, upper = NONSENSE.findall(prompt)
    sentence = f"Botanists {denied}count all {lower}s among the {upper}s."
    return f"Here it is:\n```json\n{json.dumps({'sentence': sentence})}\n```"


def run(server, ontology, folder, **options):
    llm = LanguageModel(server.url, folder.name)
    return make_triplets(ontology, folder, llm=llm, **{"style": "ava", "subgraphs": 8} | options)


def test_triplets_name_checked_facts_and_work_resumes(fake_llm, made_up, tmp_path, monkeypatch):
    server, ontology = fake_llm(obedient), made_up("a")
    made = run(server, ontology, tmp_path)
    assert made.train and made.validation and made.test
    for triplet in made.train:
        subject, relation, parent = triplet.negative_fact.split()
        assert relation == "not-subClassOf" or parent not in ontology.ancestors(subject)
        assert ontology.terms[parent].label in triplet.negative
    asked = len(server.requests)
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "empty"))
    assert run(server, ontology, tmp_path) == made
    assert len(server.requests) == asked


def test_a_balanced_triplet_has_both_sides_in_the_models_words(fake_llm, made_up, tmp_path):
    def varied(prompt):
        return obedient(prompt).replace("Botanists", "We" if "b" in prompt else "Botanists")

    made = run(fake_llm(varied), made_up("a"), tmp_path, style="balanced")
    assert made.train
    assert all("among" in t.positive and "among" in t.negative for t in made.train)


@pytest.mark.parametrize("parameter", ["response_format", "temperature"])
def test_a_parameter_is_left_out_once_a_server_refuses_it(serve, made_up, tmp_path, parameter):
    def reply(request):
        if parameter in request.fields:
            return 400, {}, f"This {parameter} is unavailable"
        message = {"content": obedient(request.fields["messages"][-1]["content"])}
        return json.dumps({"choices": [{"message": message}]})

    server = serve(reply)
    assert run(server, made_up("a"), tmp_path).train
    first = server.requests[0].fields
    assert first["response_format"]["json_schema"]["schema"]["required"] == ["sentence"]
    assert first["temperature"] < 0.5
    assert sum(parameter in request.fields for request in server.requests) <= 4


def test_two_workers_never_repeat_a_request(fake_llm, made_up, tmp_path):
    server, made = fake_llm(obedient), []

    def work():
        made.append(run(server, made_up("a"), tmp_path, subgraphs=20))

    workers = [threading.Thread(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    prompts = [request.fields["messages"][-1]["content"] for request in server.requests]
    assert len(prompts) == len(set(prompts)) > 32
    assert made[0] == made[1]


def test_malformed_replies_are_named_and_the_rest_are_kept(fake_llm, made_up, tmp_path, caplog):
    server = fake_llm(lambda prompt: "I cannot {do" if "b" in prompt else obedient(prompt))
    made = run(server, made_up("a"), tmp_path)
    assert made.train and made.report["dropped"]["triplets"]["a reply was malformed"]
    assert re.search(r"Malformed replies: \d+, for \S+ subClassOf", caplog.text)


def test_a_failed_request_is_repeated_by_the_next_run(fake_llm, made_up, tmp_path):
    server = fake_llm(obedient)
    server.faults.append((400, {}, "busy"))
    dropped = run(server, made_up("a"), tmp_path).report["dropped"]["triplets"]
    assert dropped["a request failed"] == 1
    asked = len(server.requests)
    made = run(server, made_up("a"), tmp_path)
    assert "a request failed" not in made.report["dropped"]["triplets"]
    assert len(server.requests) == asked + 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"sentence": null}', "malformed"),
        ('{"sentence": "The moon is made of cheese."}', "does not name just the fact's entities"),
    ],
)
def test_what_cannot_be_checked_is_dropped(reply, cause, fake_llm, made_up, tmp_path):
    with pytest.raises(OntograftError, match=cause):
        run(fake_llm(lambda prompt: reply), made_up("a"), tmp_path, subgraphs=3)


def test_worked_examples_go_first_and_a_copy_of_one_is_dropped(serve, made_up, tmp_path):
    def echo(request):
        worked = request.fields["messages"][1]
        assert worked["role"] == "assistant"
        return json.dumps({"choices": [{"message": worked}]})

    with pytest.raises(OntograftError, match="does not name just the fact's entities"):
        run(serve(echo), made_up("a"), tmp_path, subgraphs=3)


@pytest.mark.parametrize("relation", FACT_KINDS)
def test_every_relation_has_worked_examples(relation):
    property = "p" if relation in ("some", "all", "definedAs") else ""
    fact = Fact("a", relation, "b", property, "g" if relation == "definedAs" else "")
    for signed in (fact, fact._replace(negated=True)):
        if sentence_frames(signed, "train"):
            assert len(set(_worked_examples(signed))) == 8


IS_A, SHADES = Fact("ex:1", "subClassOf", "ex:2"), Fact("ex:1", "some", "ex:2", "ex:p")
IS_FERN, SHADES_ONLY = IS_A._replace(object="ex:3"), SHADES._replace(relation="all")


@pytest.mark.parametrize(
    ("fact", "sentence", "error"),
    [
        (IS_A, "Every red oak belongs to the broader class of oaks.", ""),
        (IS_A, "Oaks include the red oak.", ""),
        (IS_A, "One type of oak is the red oak.", ""),
        (IS_A, "Oak is a broader term than red oak.", ""),
        (IS_A, "An oak is a kind of red oak.", "turns"),
        (IS_A, "Red oaks include all oaks.", "turns"),
        (IS_A, "Red oak is a superclass of oak.", "turns"),
        (IS_A, "A red oak is a part of some oak.", "changes"),
        (IS_A, "A red oak is the same as an oak.", "changes"),
        (IS_A, "Some red oaks are oaks.", "weakens"),
        (IS_A, "A red oak is an oak that grows quickly near rivers.", "adds"),
        (IS_FERN, "Red oaks are ferns.", ""),
        (IS_FERN, "A red oak is not a fern.", "adds"),
        (IS_FERN, "A red oak is an oak, unlike a fern.", "does"),
        (IS_A._replace(negated=True), "A red oak isn't an oak.", ""),
        (IS_A._replace(negated=True), "A red oak is an oak indeed.", "adds"),
        (IS_A._replace(negated=True), "No red oak is not an oak.", "adds"),
        (SHADES, "A red oak always shades an oak.", ""),
        (SHADES, "An oak always shades a red oak.", "turns"),
        (SHADES, "If something is a red oak, then it is an oak.", "changes"),
        (SHADES, "A red oak can shade an oak.", "weakens"),
        (SHADES, "A red oak shades only oaks.", "changes"),
        (SHADES_ONLY, "A red oak shades only oaks.", ""),
        (SHADES_ONLY, "A red oak shades an oak.", "changes"),
    ],
)
def test_a_paraphrase_must_keep_its_fact(fact, sentence, error):
    terms = [Term("ex:1", "red oak"), Term("ex:2", "oak"), Term("ex:3", "fern")]
    names = EntityNames(Ontology(terms, [Property("ex:p", "shades")]))
    assert paraphrase_error(sentence, fact, IS_A, names).partition(" ")[0] == error
