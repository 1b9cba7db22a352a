"""`ontograft embed`: a vector for each text."""

import io
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ontograft.cli.encoder_options import EncoderOptions, with_encoder_options
from ontograft.cli.options import (
    Encoding,
)
from ontograft.errors import InputError, OntograftError

logger = logging.getLogger(__name__)


@with_encoder_options
def embed(
    texts: Annotated[
        Path, Argument(metavar="TEXTS", help="A table or a list of texts; - for standard input.")
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE.npy", help="Write here.")],
    column: Annotated[str, Option(help="The column that holds the texts.")] = "text",
    role: Annotated[
        str | None, Option(help="Use the model's prompt for this role, such as query.")
    ] = None,
    encoding: Encoding = None,
    *,
    encoder: EncoderOptions,
) -> None:
    """Write a unit vector for each text, as the rows of a NumPy array."""
    import numpy as np

    from ontograft.files import check_outputs, extension
    from ontograft.tables import read_table, write_output

    check_outputs([output], [texts])
    if extension(output) not in ("npy", ""):
        raise OntograftError(f"cannot write {output}: vectors are written as .npy")
    table = read_table(texts, expected=[column], encoding=encoding)
    index = table.require(column)
    cells = [row[index].strip() for row in table.rows]
    if not any(cells):
        raise InputError(table.source, "there are no texts")
    if empty := [row for row, cell in enumerate(cells) if not cell]:
        message = "%s: %d row(s) have no text, and get the empty text's vector; the first is %s"
        logger.warning(message, table.source, len(empty), table.place(empty[0]))
    model = encoder.load()
    if role and model.settings.template(role) == model.settings.template():
        logger.warning("The model has no prompt of its own for the role %r", role)
    stream = io.BytesIO()
    np.save(stream, model.encode(cells, role=role))
    write_output(output, stream.getvalue())
    logger.info("Wrote %d vectors of %d numbers to %s", len(cells), model.dimension, output)
