"""Other tools, each with its defaults, on the same inputs. Nothing here needs ontograft.

Each builds its index before the clock starts, except that text2term has none to keep.
"""

import os

from benchmarks.probe import (
    BATCH,
    VECTORS_CHECKED,
    WARM_UP,
    WARM_UP_PAIRS,
    Outcome,
    Work,
    records,
    texts,
)

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
MAX_TOKENS, DIMENSION = 256, 384


def fastembed(path: str, onnx_model: str) -> Work:
    import numpy as np
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name, some = "Xenova/all-MiniLM-L6-v2", texts(path)
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), DIMENSION)
    peer = TextEmbedding(name, specific_model_path=onnx_model)
    # That copy of the model does not state the limit that the others cut texts at.
    peer.model.tokenizer.enable_truncation(MAX_TOKENS)
    list(peer.embed(WARM_UP))
    return lambda: Outcome(answers=np.array(list(peer.embed(some)))[:VECTORS_CHECKED])


def sentence_transformers(path: str, model: str) -> Work:
    from sentence_transformers import SentenceTransformer

    peer, some = SentenceTransformer(model, device="cpu"), texts(path)
    peer.encode(WARM_UP)
    return lambda: Outcome(answers=peer.encode(some)[:VECTORS_CHECKED])


def text2term(lexicon_names: str, phrases: str) -> Work:
    from text2term.term import OntologyTerm
    from text2term.tfidf_mapper import TFIDFMapper

    terms = {f"http://example.org/T_{n}": term for n, term in enumerate(records(lexicon_names))}
    mapper = TFIDFMapper(
        {
            iri: OntologyTerm(iri, {t["label"]}, synonyms={*t["synonyms"]})
            for iri, t in terms.items()
        }
    )
    some = texts(phrases)

    def work() -> Outcome:
        table = mapper.map(some, some, max_mappings=5)
        best = table.sort_values("Mapping Score", kind="stable", ascending=False)
        best = best.drop_duplicates("Source Term")
        found = zip(best["Source Term"], best["Mapped Term IRI"], strict=True)
        return Outcome(answers={text: terms[iri]["id"] for text, iri in found})

    return work


def gilda(ontology_names: str, sentences: str) -> Work:
    from gilda import Grounder, Term, ner
    from gilda.process import normalize

    grounder = Grounder(
        [
            Term(normalize(name), name, "X", term["id"], term["label"], status, "ontology")
            for term in records(ontology_names)
            for status, names in (("name", [term["label"]]), ("synonym", term["synonyms"]))
            for name in names
            if normalize(name)
        ]
    )
    grounder.gilda_disambiguators = {}  # Otherwise it downloads models for its own names.

    def ids(text: str) -> list[str]:
        return [note.matches[0].term.id for note in ner.annotate(text, grounder=grounder)]

    ids(WARM_UP[0])
    some = texts(sentences)
    return lambda: Outcome(answers=list(map(ids, some)))


def trainer(pairs: str, model: str, bf16: bool = False) -> Work:
    """`SentenceTransformerTrainer`, with in-batch negatives. With `bf16`, AdamW is fused too."""
    import sentence_transformers as st
    from datasets import Dataset
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    peer = st.SentenceTransformer(model, local_files_only=True)
    arguments = st.SentenceTransformerTrainingArguments(
        "model",
        per_device_train_batch_size=BATCH,
        num_train_epochs=1,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=peer.device.type == "cpu",
        **({"bf16": True, "optim": "adamw_torch_fused"} if bf16 else {}),
    )

    def seconds(some: list[dict]) -> float:
        data, loss = Dataset.from_list(some), MultipleNegativesRankingLoss(peer)
        trained = st.SentenceTransformerTrainer(peer, arguments, data, loss=loss).train()
        return trained.metrics["train_runtime"]

    every = records(pairs)
    seconds(every[:WARM_UP_PAIRS])
    return lambda: Outcome(seconds(every))
