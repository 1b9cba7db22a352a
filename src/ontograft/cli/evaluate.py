"""`ontograft evaluate`: scoring a job on labelled or held-out data."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ontograft.cli.align import (
    Background,
    Source,
    SourceReadOptions,
    Target,
    source_files,
)
from ontograft.cli.command import printable, show_table
from ontograft.cli.groups import EncoderOptions, GroundingOptions, OutputOptions, ReadOptions
from ontograft.cli.options import (
    LABELLED_QUERIES_HELP,
    EdgeConfidence,
    Encoding,
    Errors,
    Fast,
    Nested,
    OntologyFile,
    Relation,
    Seed,
)
from ontograft.errors import OptionError
from ontograft.runtime.defaults import MIN_EDGE_CONFIDENCE

if TYPE_CHECKING:
    from ontograft.core.evaluation import Evaluation
    from ontograft.sparql.evaluation.results import SparqlEvaluation

logger = logging.getLogger(__name__)

_LABELLED_HELP = "Labelled texts: a table, OWS2 records, or records with spans."
_ERRORS_SHOWN = 10
_HIDDEN_TERMS = (
    "These scores are for hidden terms, whose siblings are still in place. They compare models, "
    "and are not what to expect of new terms, which can score far lower. For that, give two "
    "releases: ontograft evaluate place OLD NEW"
)
_SPARQL_METRICS_SHOWN = ("hits1", "mrr", "ndcg10", "threshold", "hit_accuracy", "served")


def evaluate_place(
    ontology_file: OntologyFile,
    new_release: Annotated[
        str | None, Argument(metavar="[NEW]", help="A later release: score the terms it adds.")
    ] = None,
    *,
    errors: Errors = None,
    output: OutputOptions,
    queries: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A given split: the terms to hold out, or with --gold, to place."
        ),
    ] = None,
    gold: Annotated[
        Path | None,
        Option(metavar="FILE", help="The queries' positions: query_id, parent_id, child_id."),
    ] = None,
    count: Annotated[
        int | None, Option(min=1, help="How many to hold out; by default a tenth, up to 1,000.")
    ] = None,
    leaves_only: Annotated[
        bool, Option("--leaves-only", help="Taxonomy expansion: leaves, and their parents alone.")
    ] = False,
    labels_only: Annotated[
        bool, Option("--labels-only", help="Place the queries without their definitions.")
    ] = False,
    relation: Relation = None,
    seed: Seed = 0,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Score placing on the terms that a later release added, beside a nearest-label baseline.

    With one ontology, terms are hidden and placed again. That compares models, but real additions
    are harder, so it does not say what to expect of them.
    """
    from ontograft.place import evaluate, protocol
    from ontograft.training.record import TrainingRecord

    if sum(map(bool, (new_release, queries, count))) > 1:
        raise OptionError("give only one of a later release, --queries and --count")
    if gold and not queries:
        raise OptionError("--gold needs --queries")
    ontology = reading.load(ontology_file, relation)
    _check_outputs(output, errors, [*ontology.sources, new_release, queries, gold])
    model = encoder.load(ontology.language)
    if new_release:
        new = reading.load(new_release, relation)
        split = protocol.between_releases(ontology, new)
    elif queries:
        split = protocol.given_split(ontology, queries, gold, reading.encoding)
    else:
        seen = TrainingRecord.read(model.folder).term_ids
        unseen = ontology.terms.keys() - seen
        # Half of the terms that a tuned model has not seen are left for its ranker to learn from.
        count = count or (len(unseen) // 2 if seen & ontology.terms.keys() else None)
        split = protocol.hold_out(
            ontology, count=count, leaves_only=leaves_only, among=unseen, seed=seed
        )
    split = split.expansion() if leaves_only else split
    split = split.without_definitions() if labels_only else split
    evaluation = evaluate.evaluate_place(split, model, seed=seed)
    if not (new_release or gold):
        (print if output.wants_view else logger.warning)(_HIDDEN_TERMS)
    _report(evaluation, output, errors)


def evaluate_link(
    ontology_file: OntologyFile,
    labelled: Annotated[Path | None, Argument(metavar="[LABELLED]", help=_LABELLED_HELP)] = None,
    *,
    output: OutputOptions,
    errors: Errors = None,
    grounding: GroundingOptions,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Score linking on labelled phrases or sentences or, with none, on held-out synonyms."""
    from ontograft import link

    ontology = reading.load(ontology_file)
    _check_outputs(output, errors, [labelled, *ontology.sources, *(grounding.examples or ())])
    gold = link.read_examples(labelled, encoding=reading.encoding) if labelled else None
    model = encoder.load(ontology.language)
    examples = reading.load_examples(grounding.examples)
    evaluation = link.evaluate_link(
        ontology, gold, model, under=grounding.under, examples=examples, seed=grounding.seed
    )
    _report(evaluation, output, errors)


def evaluate_annotate(
    ontology_file: OntologyFile,
    labelled: Annotated[Path, Argument(metavar="LABELLED", help=_LABELLED_HELP)],
    *,
    output: OutputOptions,
    errors: Errors = None,
    fast: Fast = False,
    nested: Nested = False,
    grounding: GroundingOptions,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Score annotation on labelled sentences."""
    from ontograft import annotation, link

    ontology = reading.load(ontology_file)
    _check_outputs(output, errors, [labelled, *ontology.sources, *(grounding.examples or ())])
    gold = link.read_examples(labelled, encoding=reading.encoding)
    model = None if fast else encoder.load(ontology.language)
    examples = reading.load_examples(grounding.examples)
    annotator = annotation.Annotator(
        ontology,
        model,
        fast=fast,
        nested=nested,
        under=grounding.under,
        examples=examples,
        seed=grounding.seed,
    )
    _report(annotation.evaluate_annotate(annotator, gold), output, errors)


def evaluate_sparql(
    labelled: Annotated[Path, Argument(metavar="LABELLED", help=LABELLED_QUERIES_HELP)],
    *,
    errors: Errors = None,
    output: OutputOptions,
    validation: Annotated[
        Path | None,
        Option(metavar="FILE", help="Calibrate thresholds on this; by default NAME-valid.json."),
    ] = None,
    train: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Look for leaks and templates here; by default NAME-train.json."
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a report, as this HTML file.")
    ] = None,
    per_anchor: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each anchor's scores, as this table.")
    ] = None,
    timing: Annotated[
        bool, Option("--timing", help="Put inference times in the files, which then vary by run.")
    ] = False,
    encoding: Encoding = None,
    seed: Seed = 0,
    encoder: EncoderOptions,
) -> None:
    """Score search on labelled queries, beside its encoder alone and five baselines.

    It writes a table of scores or, to a name that ends in .html, the report.
    """
    from ontograft.runtime.files import extension
    from ontograft.sparql import evaluation
    from ontograft.sparql.evaluation.report import write_report
    from ontograft.sparql.split_files import files_beside, read_split
    from ontograft.tables import table_format, write_table

    as_page = (output.format or extension(output.path or "")).lower() in ("html", "htm")
    if not as_page:
        table_format(output.path, output.format)
    table_format(per_anchor)
    table_format(errors)
    inputs = [labelled, validation, train]
    output.check([*inputs, *files_beside(labelled)], report, per_anchor, errors)
    test = read_split(labelled, encoding=encoding)
    validation_split = read_split(validation, encoding=encoding) if validation else None
    train_split = read_split(train, encoding=encoding) if train else None
    found = evaluation.evaluate_sparql(
        test, encoder.load(), validation=validation_split, train=train_split, seed=seed
    )
    if report:
        write_report(found, report, timing=timing)
    if errors:
        found.write_errors(errors)
    if per_anchor:
        write_table(*found.anchor_table(), per_anchor)
    if as_page:
        write_report(found, output.path, timing=timing)
    elif output.wants_view:
        _show_sparql(found)
    else:
        write_table(found.columns, found.rows(timing), output.path, output.format)


def _show_sparql(found: "SparqlEvaluation") -> None:
    from ontograft.reports.typeset import format_cell

    rows = []
    for name, method in found.methods.items():
        scores = [format_cell(method.scores[metric]) for metric in _SPARQL_METRICS_SHOWN]
        rows.append([name, *scores, f"{found.details[name].milliseconds:.2f}"])
    show_table(["method", *_SPARQL_METRICS_SHOWN, "ms"], rows)
    print(f"\n{len(found.anchors):,} of {len(found.split):,} queries have a positive.")
    print("For every score, give -o FILE.tsv or --report FILE.html.")


def evaluate_discover(
    ontology_file: OntologyFile,
    *,
    errors: Errors = None,
    output: OutputOptions,
    labels_only: Annotated[
        bool, Option("--labels-only", help="Skip the run with definitions and synonyms.")
    ] = False,
    prefixes: Annotated[
        list[str] | None,
        Option(
            "--prefix",
            metavar="PREFIX",
            help="Keep only terms with this id prefix. May be repeated.",
        ),
    ] = None,
    k: Annotated[int, Option("-k", min=1, help="How many labels the baseline links each to.")] = 1,
    min_confidence: EdgeConfidence = MIN_EDGE_CONFIDENCE,
    relation: Relation = None,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Flatten an ontology, discover its hierarchy again, and score that beside nearest labels."""
    from ontograft.discovery import evaluate_discover

    ontology = reading.load(ontology_file, relation)
    _check_outputs(output, errors, ontology.sources)
    evaluation = evaluate_discover(
        ontology,
        encoder.load(),
        labels_only=labels_only,
        prefixes=prefixes or (),
        k=k,
        min_confidence=min_confidence,
    )
    _report(evaluation, output, errors)


def evaluate_align(
    source_file: Source,
    target_file: Target,
    reference: Annotated[
        Path, Argument(metavar="REFERENCE", help="The right mappings: OAEI's RDF, or SSSOM.")
    ],
    *,
    output: OutputOptions,
    errors: Errors = None,
    mappings: Annotated[
        Path | None, Option(metavar="FILE", help="Score this alignment, and do not make one.")
    ] = None,
    retrieval: Annotated[
        bool, Option(help="Also score retrieval by label, which encodes every target label.")
    ] = True,
    background: Background = None,
    reading: SourceReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Score an alignment against a reference, and list its errors."""
    from ontograft import alignment

    ontologies = reading.load_all(source_file, target_file, *(background or ()))
    _check_outputs(output, errors, [reference, mappings, *source_files(ontologies)])
    source, target, *thirds = ontologies
    evaluation = alignment.evaluate_align(
        source,
        target,
        reference,
        encoder.load_if_changed(),
        mappings=mappings,
        background=thirds,
        retrieval=retrieval,
        encoding=reading.encoding,
    )
    wrong = [mistake for mistake in evaluation.errors if mistake.error == "wrong"]
    missed = [mistake for mistake in evaluation.errors if mistake.error == "missed"]
    half = _ERRORS_SHOWN // 2
    _report(evaluation, output, errors, worst=wrong[:half] + missed[:half])


def _check_outputs(
    output: OutputOptions, errors: Path | None, inputs: Iterable[str | Path | None]
) -> None:
    """Refuse an output before the work is done."""
    from ontograft.tables import table_format

    table_format(output.path, output.format)
    table_format(errors)
    output.check(inputs, errors)


def _report(
    evaluation: "Evaluation", output: OutputOptions, errors: Path | None, worst: Sequence[Any] = ()
) -> None:
    """Write or show the scores, with the `worst` errors: by default, the first few."""
    worst = worst or evaluation.errors[:_ERRORS_SHOWN]
    if errors:
        evaluation.write_errors(errors)
    if not output.wants_view:
        evaluation.write(output.path, output.format)
        for mistake in [] if errors else worst:
            logger.info("%s", printable(str(mistake)))
        return
    _show_scores(evaluation)
    if worst:
        print("\nThe worst errors")
        columns = evaluation.error_columns
        show_table(columns, map(astuple, worst), only=[c for c in columns if not c.endswith("_id")])


def _show_scores(evaluation: "Evaluation") -> None:
    """A line for each metric. With baselines, that takes a column for each method and part."""
    rows = list(evaluation.rows())
    if not evaluation.baselines:
        show_table(evaluation.columns, rows)
        return
    n_names = len(evaluation.columns) - len(evaluation.scores)
    headings = ["\n".join(map(str, row[:n_names])) for row in rows]
    by_column = list(zip(evaluation.columns, *rows, strict=True))
    show_table(["", *headings], by_column[n_names:])
