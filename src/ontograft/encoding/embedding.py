"""`embed`: a vector for each of any number of texts, written as a NumPy array or as Parquet."""

import io
import math
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ontograft.encoding.encoder import Encoder
from ontograft.errors import OutputError
from ontograft.export import check_outputs
from ontograft.runtime.files import PART_SUFFIX, FilePath, extension, is_folder, open_output
from ontograft.runtime.runner import WorkerPool
from ontograft.tables import TEXT_COLUMNS, parquet, table_format, write_output
from ontograft.tables.batches import Cells, RowJob, map_rows
from ontograft.tables.columns import as_texts

_GROUP_ROWS = 16_384


def vector_format(path: FilePath, format: str | None = None) -> str:
    """The format that `format` names, or else the file's extension. A folder takes Parquet.

    >>> vector_format("vectors.npy.gz"), vector_format("vectors")
    ('npy', 'npy')
    """
    name = (format or ("parquet" if is_folder(path) else extension(path) or "npy")).lower()
    if name in ("parquet", "parq") and str(path) != "-":
        return table_format(path, name)
    if name != "npy" or is_folder(path):
        raise OutputError(f"cannot write {path}: vectors are written as .npy, or as Parquet")
    return name


class Embeddings(Sequence[np.ndarray]):
    """A unit vector for each text, in order. `numpy.asarray` gives them as one matrix.

    Attributes:
        texts: The texts.
        dimension: The length of a vector.
    """

    def __init__(self, texts: Sequence[str], vectors: Sequence[np.ndarray], dimension: int) -> None:
        self.texts, self.dimension = texts, dimension
        self._vectors = vectors

    def __len__(self) -> int:
        return len(self._vectors)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._vectors)

    def __getitem__(self, index: Any) -> Any:
        return self._vectors[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        row = np.dtype((dtype or np.float32, (self.dimension,)))
        return np.fromiter(self, row)

    def write(self, path: FilePath, format: str | None = None, *, force: bool = False) -> None:
        """Write a NumPy array, or Parquet with each vector beside its row number and text.

        Args:
            path: A file; or a folder, for Parquet in parts.
            format: "npy" or "parquet", whatever the file's name.
            force: Replace a file that holds someone's work.

        Raises:
            OutputError: The format is another, or the file may not be replaced.
            MissingExtraError: Parquet needs the `parquet` extra.
        """
        check_outputs([path], [], force=force)
        if vector_format(path, format) == "npy":
            write_output(path, self._npy_bytes())
        elif parquet.is_folder_output(path):
            self._write_folder(Path(path))
        else:
            self._write_parquet(Path(path))

    def _npy_bytes(self) -> Iterator[bytes]:
        header = io.BytesIO()
        layout = {
            "descr": np.dtype(np.float32).str,
            "fortran_order": False,
            "shape": (len(self), self.dimension),
        }
        np.lib.format.write_array_header_1_0(header, layout)
        yield header.getvalue()
        yield from (vector.tobytes() for vector in self)

    def _write_folder(self, folder: Path) -> None:
        part, is_new = folder / f"part-00000{PART_SUFFIX}", not folder.exists()
        try:
            folder.mkdir(exist_ok=True)
            self._write_parquet(part)
        finally:
            if is_new and folder.is_dir() and not part.exists():
                folder.rmdir()
        for old in {*folder.glob(f"part-*{PART_SUFFIX}")} - {part}:
            old.unlink()

    def _write_parquet(self, path: Path) -> None:
        """The table writer holds cells one by one, and hundreds of numbers a row would swamp it."""
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        vectors, vector_type = iter(self), pa.list_(pa.float32(), self.dimension)
        schema = pa.schema([("row", pa.int64()), ("text", pa.string()), ("vector", vector_type)])
        with open_output(path) as file, ParquetWriter(file, schema) as writer:
            start = 0
            while group := list(islice(vectors, _GROUP_ROWS)):
                end = start + len(group)
                numbers = pa.FixedSizeListArray.from_arrays(np.concatenate(group), type=vector_type)
                columns = [np.arange(start, end) + 1, self.texts[start:end], numbers]
                writer.write_batch(pa.record_batch(columns, schema=schema))
                start = end


def embed(
    texts: str | Iterable[Any],
    model: FilePath | Encoder | None = None,
    *,
    role: str | None = None,
    cluster: WorkerPool | None = None,
    lazy: bool = False,
) -> Embeddings:
    """Encode any number of texts, in bounded memory. `Encoder.encode` gives the same vectors.

    Args:
        texts: A text, any sequence or column of them, or a frame with a `text` column.
        model: An encoder, or the id or folder of one.
        role: Picks the model's prompt for that role, such as "query", if it has one.
        cluster: Share the work among a `Cluster`'s workers.
        lazy: Do the work while the result is iterated or written, and keep none of it.

    Returns:
        The vectors. A text that fails gets zeros, with a warning.

    Raises:
        ModelError: The model cannot be found or run.

    Example:
        >>> np.asarray(embed(["rye sourdough", "spelt"])).shape
        (2, 384)
    """
    column = as_texts(texts, TEXT_COLUMNS)
    encoder = Encoder.load(model)
    job = RowJob(
        "Embedding",
        work=partial(_base64_vectors, encoder, role),
        fingerprint=lambda: ["embed", encoder.fingerprint, encoder.settings, role],
        decode=lambda _text, value: np.frombuffer(b64decode(value), np.float32),
        on_failure=lambda _text, _cause: np.zeros(encoder.dimension, np.float32),
        # Without a cluster, the encoder's own cache holds all that a stopped run had done.
        unsaved_batches=math.inf,
    )
    vectors = map_rows(job, column, cluster=cluster)
    return Embeddings(column, vectors if lazy else vectors.compute(), encoder.dimension)


def _base64_vectors(encoder: Encoder, role: str | None, rows: Sequence[Cells]) -> list[str]:
    vectors = encoder.encode([text for text, _, _ in rows], role=role)
    return [b64encode(vector.tobytes()).decode() for vector in vectors]
