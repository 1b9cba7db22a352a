"""A file that came from the page, or that goes back to it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ontograft.core.decisions import read_sheet
from ontograft.decisions import Batch
from ontograft.errors import InputError
from ontograft.runtime.files import FilePath, unzipped
from ontograft.tables import Table
from ontograft.tables.parquet import is_parquet
from ontograft.tables.table import ChosenTable

MAX_UPLOAD = 20 << 20
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Upload:
    """A file's content.

    Attributes:
        name: It is only ever shown, and asked for its extension. It is never a path.
        sheet_name, renamed: The curator's choices; see `tables.table.ChosenTable`.
    """

    name: str
    data: bytes
    sheet_name: str = field(default="", repr=False)
    renamed: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of_batch(cls, batch: Batch, data: bytes) -> "Upload":
        """A batch's sheet, to be read as it was for its job."""
        return cls(batch.name, data, batch.sheet_name, batch.renamed)

    @classmethod
    def checked(cls, name: str, data: bytes) -> "Upload":
        """Unzipped, within the limit, and with a plain name.

        >>> import gzip
        >>> Upload.checked("../../etc/terms.csv.gz", gzip.compress(b"tea"))
        Upload(name='terms.csv', data=b'tea')
        """
        name = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).lstrip("-. ")
        name = re.sub(r"(?i)\.(gz|bz2)$", "", name)[-_LONGEST_NAME:] or "sheet"
        data = unzipped(data, name, MAX_UPLOAD)
        if is_parquet(data):  # A few bytes of it can stand for any number of rows.
            raise InputError(name, "the page does not take Parquet; save it as CSV or a workbook")
        return cls(name, data)

    @contextmanager
    def as_file(self) -> Iterator[FilePath]:
        """A temporary file with its content, for the readers."""
        with TemporaryDirectory() as folder:
            (path := Path(folder, "upload")).write_bytes(self.data)
            yield ChosenTable(str(path), self.name, self.sheet_name, self.renamed)

    def output_table(self, column: str = "") -> Table:
        """The table in it, read as a job's output. `column` is one more name for its header."""
        with self.as_file() as path:
            return read_sheet(path, column=column)
