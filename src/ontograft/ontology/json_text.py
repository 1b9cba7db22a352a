"""Parsing a whole JSON file safely, for the readers of its several dialects."""

import json
import re
from typing import Any

from ontograft.errors import InputError
from ontograft.ontology.document import JSON_TOKENS, SourceFile, check_nesting


def parse_json(file: SourceFile) -> Any:
    """The file's one value. Its texts can all be written again."""
    text = file.text()
    check_nesting(text, file.name, JSON_TOKENS)
    try:
        content = json.loads(text)
        if re.search(r"\\u[dD]", text):
            json.dumps(content, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(file.name, f"the JSON is cut or malformed: {error.msg}", place) from error
    except ValueError as error:
        cause = "holds half of a Unicode surrogate pair, or a number of thousands of digits"
        raise InputError(file.name, cause) from error
    return content
