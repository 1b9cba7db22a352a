"""`ontograft audit`: whether encoders understand an ontology's logic."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ontograft.cli.command import show_table
from ontograft.cli.groups import EncoderOptions, OutputOptions, ReadOptions
from ontograft.cli.options import Force, Format, Seed, TripletData
from ontograft.errors import OntograftError

if TYPE_CHECKING:
    from ontograft.audit.results import Audit


def audit(
    data: TripletData,
    *,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="ID_OR_FOLDER",
            help="An encoder, or NAME@URL for one on a server. May be repeated.",
        ),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .html, .md, .tex, .json or table file; or a folder, for all. May be repeated.",
        ),
    ] = None,
    transfer: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file that names sets for the other jobs.")
    ] = None,
    split: Annotated[
        Literal["test", "validation", "train"], Option(help="The triplets to score.")
    ] = "test",
    sample: Annotated[int | None, Option(min=1, help="Score only this many triplets.")] = None,
    format: Format = None,
    force: Force = False,
    seed: Seed = 0,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Test whether encoders tell a fact's paraphrase from a falsehood, beside the shortcuts.

    A server's key is read from ONTOGRAFT_LLM_KEY.
    """
    from ontograft.audit.inputs import input_files, load_triplets
    from ontograft.audit.results import audit_format
    from ontograft.audit.run import audit_encoders
    from ontograft.audit.transfer import read_transfer
    from ontograft.export import check_outputs

    targets: list[str | None] = [*outputs] if outputs else [None]
    for target in targets:
        audit_format(target, format)
    sets = read_transfer(transfer)
    named = (file for own in sets.values() for file in own.files)
    check_outputs(
        targets, [*input_files(data), *(reading.more or ()), transfer, *named], force=force
    )
    options = {name: value for name, value in asdict(encoder).items() if name != "model"}
    triplets = load_triplets(
        data,
        seed=seed,
        sample=sample,
        merge=reading.more or (),
        **reading.keywords(),
    )
    found = audit_encoders(
        triplets, model or (), split=split, sample=sample, transfer=sets, seed=seed, **options
    )
    if OutputOptions(targets[0], format).wants_view:
        _show(found)
    else:
        for target in targets:
            found.write(target, format)
    if found.failures:
        raise OntograftError(f"{len(found.failures)} not scored, as named above; the rest is kept")


def _show(found: "Audit") -> None:
    from ontograft.reports.typeset import format_cell

    for section in found.sections():
        print(f"\n{section.title}")
        show_table(section.columns, [[*map(format_cell, row)] for row in section.narrow_rows])
