"""`ontograft train link`: an encoder that knows one ontology's names."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ontograft.cli.link_options import Examples, load_examples
from ontograft.cli.options import Encoding, Language, Model, OntologyFile, Seed, With

DEFAULT_MINUTES = 10


def train_link(
    ontology_file: OntologyFile,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder.")],
    examples: Examples = None,
    minutes: Annotated[
        float | None, Option(help="A limit on the whole command; 10 unless --epochs is given.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="A limit in epochs; alone, it makes the run repeatable.")
    ] = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Teach an encoder names, synonyms, definitions and labelled texts, for `link --model`."""
    from ontograft.training import Budget

    budget = Budget(DEFAULT_MINUTES if minutes is None and epochs is None else minutes, epochs)

    from ontograft.cli.loading import load_ontology
    from ontograft.link import training

    ontology = load_ontology(ontology_file, more, language, encoding)
    records = load_examples(examples, encoding)
    training.train_link(ontology, output, examples=records, model=model, budget=budget, seed=seed)
