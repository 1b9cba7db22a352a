"""`ontograft check`: the terms that look misplaced or repeated."""

from typing import Annotated

from typer import Option

from ontograft.cli.encoder_options import EncoderOptions, with_encoder_options
from ontograft.cli.options import (
    Encoding,
    Format,
    Language,
    MinConfidence,
    OntologyFile,
    Output,
    Prefix,
    Relation,
    Seed,
    With,
)
from ontograft.cli.views import show_table, wants_view
from ontograft.defaults import MIN_CONFIDENCE

_SHOWN = ("term_label", "finding", "confidence", "current_label", "proposed_label", "evidence")


@with_encoder_options
def check(
    ontology_file: OntologyFile,
    output: Output = None,
    k: Annotated[int, Option("-k", min=1, help="How many findings to give.")] = 100,
    prefixes: Prefix = None,
    relation: Relation = None,
    format: Format = None,
    min_confidence: MinConfidence = MIN_CONFIDENCE,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
    seed: Seed = 0,
    *,
    encoder: EncoderOptions,
) -> None:
    """Rank wrong parents, missing parents and duplicates, each with its evidence and its fix.

    It writes a sheet to review, or the confident findings as changes (such as kgcl).
    """
    from ontograft.cli.loading import load_ontology
    from ontograft.export import change_format
    from ontograft.files import check_outputs
    from ontograft.place.check import check
    from ontograft.place.sheet import CHECK_COLUMNS

    change_format(output, format)
    ontology = load_ontology(ontology_file, more, language, encoding, relation)
    check_outputs([output], ontology.sources)
    findings = check(ontology, encoder.load(), k=k, prefixes=prefixes or (), seed=seed)
    if wants_view(output, format):
        show_table(CHECK_COLUMNS, findings.rows(), only=_SHOWN)
    else:
        findings.write(output, format, min_confidence=min_confidence)
