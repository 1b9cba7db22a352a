"""A file that came from the page, or that goes back to it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ontograft.core.decisions import read_sheet
from ontograft.errors import InputError
from ontograft.runtime.files import FilePath, unzipped
from ontograft.tables import Table
from ontograft.tables.parquet import is_parquet

MAX_UPLOAD = 20 << 20
_LONGEST_NAME = 120


@dataclass(frozen=True)
class _NamedFile:
    """A scratch file that the readers' messages call by its user's name."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Upload:
    """`name` is only ever shown, and asked for its extension. It is never a path."""

    name: str
    data: bytes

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
            yield _NamedFile(path, self.name)

    def output_table(self, column: str = "") -> Table:
        """The table in it, read as a job's output. `column` is one more name for its header."""
        with self.as_file() as path:
            return read_sheet(path, column=column)
