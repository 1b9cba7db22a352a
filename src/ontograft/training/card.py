"""The model card."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ontograft.encoding.settings import TEXT, Settings


def model_card(report: Mapping[str, Any], settings: Settings) -> str:
    """Markdown from what `training.json` holds."""
    result, base = report["result"], _code(settings.base_model)
    if result["improved"]:
        summary = f"A text encoder that ontograft trained from {base}."
    else:
        summary = f"Training did not beat {base}, so this folder holds that model's weights."
    scores = [
        "not measured" if s is None else f"{s:.4f}" for s in map(result.get, ("before", "after"))
    ]
    lines = [
        "---\npipeline_tag: sentence-similarity\ntags: [ontograft]\n---\n",
        f"# ontograft model for {_code(report['job'])}\n",
        f"{summary}\n",
        "| Score | Base model | Trained |\n|---|---|---|",
        f"| {result['metric']} | {' | '.join(scores)} |\n",
        "The score chose the weights, so it reads higher than one on new data would.\n",
        "## Data\n",
        *_list(report["data"]),
        "## Training\n",
        f"{result['steps']:,} steps over {result['examples']:,} examples.\n",
        *_list({**report["budget"], "seed": report["seed"], **report["settings"]}),
    ]
    for stage in report["stages"]:
        lines += _list(stage)
    lines += ["## Use\n", 'In Python, `ontograft.encoding.Encoder("FOLDER")`; or `--model FOLDER`.']
    if settings.pooling == "mask":
        lines.append("It pools at the mask token, which sentence-transformers cannot do.")
    else:
        lines.append('It also loads with `SentenceTransformer("FOLDER")`.')
        if not all(settings.template(role).endswith(TEXT) for role in settings.prompts):
            lines.append("There, put each text into its prompt from `ontograft.json` yourself.")
    return "\n".join(lines) + "\n"


def _list(values: Mapping[str, Any]) -> list[str]:
    return [*(f"- {name}: {_code(v)}" for name, v in values.items() if v is not None), ""]


def _code(value: Any) -> str:
    """A value as one span of code, so that a user's text is never markup."""
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
