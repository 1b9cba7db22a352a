"""`ontograft train link`: an encoder that knows one ontology's names."""

from ontograft.cli.link_options import Examples, load_examples
from ontograft.cli.options import Decisions, Encoding, Language, Model, OntologyFile, Seed, With
from ontograft.cli.train_options import Epochs, Minutes, ModelFolder, training_budget


def train_link(
    ontology_file: OntologyFile,
    output: ModelFolder,
    examples: Examples = None,
    decisions: Decisions = None,
    minutes: Minutes = None,
    epochs: Epochs = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Teach an encoder names, synonyms, definitions and labelled texts, for `link --model`."""
    budget = training_budget(minutes, epochs)

    from ontograft.cli.loading import load_ontology
    from ontograft.link import training

    ontology = load_ontology(ontology_file, more, language, encoding)
    records = load_examples(examples, encoding)
    if decisions:
        from ontograft.review import decided_examples

        records += decided_examples(ontology, decisions)
    training.train_link(ontology, output, examples=records, model=model, budget=budget, seed=seed)
