"""A MkDocs hook that adds every public name to the Python reference, for mkdocstrings to fill in.

The names are added while the site is built, so that the page's source reads as plain Markdown.
"""

import re

import griffe

import ontograft
from ontograft import training

PAGE = "reference/python.md"
BARE_DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
SECTIONS = {
    "The package": ontograft.__all__,
    "Training": [f"training.{name}" for name in training.__all__],
    "Other modules": [
        "alignment.export_mappings",
        "alignment.read_mappings",
        "alignment.write_mappings",
        "dataset.build",
        "dataset.count_requests",
        "dataset.fetch",
        "dataset.propose",
        "dataset.synthesize",
        "llm.LanguageModel",
        "ontology.summarise",
        "place.costc.training.train_costc",
        "place.protocol.between_releases",
        "place.protocol.given_split",
        "place.protocol.hold_out",
        "review.Workbench",
        "sparql.cache.ask_cache",
        "tables.read_table",
        "tables.write_table",
        "web.create_app",
    ],
}


class DoctestSections(griffe.Extension):
    """Shows every doctest as code. Griffe alone does so only under "Examples:", in the plural."""

    def on_instance(self, *, obj: griffe.Object, **_) -> None:
        if obj.docstring:
            text = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
            obj.docstring.value = BARE_DOCTEST.sub(r"```pycon\n\g<0>\n```", text)


def on_page_markdown(markdown: str, page, **_) -> str:
    if page.file.src_uri != PAGE:
        return markdown
    parts = [markdown]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        parts += [f"::: ontograft.{name}" for name in sorted(names, key=str.lower)]
    return "\n\n".join(parts)
