"""Speed and accuracy: `link` against text2term, and `annotate` against Gilda.

    pip install gilda text2term
    python benchmarks/linking.py ONTOLOGY SENTENCES

SENTENCES holds labelled sentences. The phrases are synonyms, which are taken out of the ontology.
Every tool gets the same names and builds its index before the clock starts, except that text2term
has no index to keep. No text's vector comes from the cache.
"""

import argparse
import logging
import random
import time
from dataclasses import replace
from statistics import median

from gilda import Grounder, Term, ner
from gilda.process import normalize
from text2term.term import OntologyTerm
from text2term.tfidf_mapper import TFIDFMapper

from ontograft import Annotator, Encoder, Linker, Ontology
from ontograft.link import read_examples
from ontograft.metrics import set_metrics

WARM_UP = ["A sentence that loads the model, fits the ranker and lists initials such as ABC."]


class Forgetful(Encoder):
    """Uses the cache for the index, and not for the texts that are timed."""

    timing = False

    def encode(self, texts, **options):
        return super().encode(texts, **options, cache=not self.timing)


def timed(work):
    start = time.perf_counter()
    Forgetful.timing = True
    result = work()
    Forgetful.timing = False
    return result, time.perf_counter() - start


def loaded_encoder():
    encoder = Forgetful()
    timed(lambda: encoder.encode([*WARM_UP, "word"]))  # A word and a sentence use two graphs.
    return encoder


def compare_linking(ontology, count):
    owners = {s.text: term.id for term in ontology.terms.values() for s in term.synonyms}
    phrases = random.Random(0).sample(sorted(owners), min(count, len(owners)))
    asked = set(phrases)
    ontology = ontology.with_terms(
        replace(term, synonyms=tuple(s for s in term.synonyms if s.text not in asked))
        for term in ontology.terms.values()
    )
    mapper = TFIDFMapper(
        {
            id: OntologyTerm(ontology.iri(id), {t.label}, synonyms={s.text for s in t.synonyms})
            for id, t in ontology.terms.items()
        }
    )
    table, theirs = timed(lambda: mapper.map(phrases, phrases, max_mappings=5))
    best = table.sort_values("Mapping Score", kind="stable", ascending=False)
    best = best.drop_duplicates("Source Term")
    ids = dict(zip(best["Source Term"], map(ontology.id, best["Mapped Term IRI"]), strict=True))
    linker = Linker(ontology, loaded_encoder())
    linker.link(WARM_UP)
    links, ours = timed(lambda: linker.link(phrases, k=5))
    found = {link.text: link.candidates[0].term_id for link in links if link.candidates}
    print(f"{len(phrases):,} distinct phrases")
    for name, seconds, answers in (("text2term", theirs, ids), ("link", ours, found)):
        accuracy = sum(answers.get(text) == owners[text] for text in phrases) / len(phrases)
        report(name, len(phrases), seconds, theirs, f"accuracy {accuracy:.3f}")
    calls = [timed(lambda text=text: linker.link([f"mild {text}"]))[1] for text in phrases[:100]]
    print(f"  one call of link: {median(calls) * 1000:.0f} ms, at worst {max(calls) * 1000:.0f}")


def compare_annotation(ontology, records):
    texts, docs = [r.text for r in records], [r.doc for r in records]
    gold = {(row, tag.id) for row, record in enumerate(records) for tag in record.terms}
    grounder = Grounder(
        [
            Term(normalize(name), name, "X", term.id, term.label, status, "ontology")
            for term in ontology.terms.values()
            for name, status in [
                (term.label, "name"),
                *((s.text, "synonym") for s in term.synonyms),
            ]
            if normalize(name)
        ]
    )
    grounder.gilda_disambiguators = {}  # Otherwise it downloads models for its own names.
    ner.annotate(WARM_UP[0], grounder=grounder)
    notes, theirs = timed(lambda: [ner.annotate(text, grounder=grounder) for text in texts])
    runs = [("Gilda", theirs, [[note.matches[0].term.id for note in own] for own in notes])]
    for name, fast in (("annotate --fast", True), ("annotate", False)):
        annotator = Annotator(ontology, None if fast else loaded_encoder(), fast=fast)
        annotator.annotate(WARM_UP)
        found, seconds = timed(lambda a=annotator: a.annotate(texts, docs=docs))
        runs.append((name, seconds, [[mention.term_id for mention in own] for own in found]))
    print(f"{len(texts):,} sentences")
    for name, seconds, found in runs:
        f1 = set_metrics({(row, id) for row, ids in enumerate(found) for id in ids}, gold)["f1"]
        report(name, len(texts), seconds, theirs, f"F1 {f1:.3f}")


def report(name, count, seconds, peer_seconds, score):
    speed = f"{count / seconds:8,.0f} a second  {peer_seconds / seconds:5.2f}x"
    print(f"  {name:16}{seconds:7.2f} s {speed}  {score}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ontology")
    parser.add_argument("sentences")
    parser.add_argument("--phrases", type=int, default=10_000)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    ontology = Ontology.load(options.ontology)
    compare_linking(ontology, options.phrases)
    compare_annotation(ontology, read_examples(options.sentences))


if __name__ == "__main__":
    main()
