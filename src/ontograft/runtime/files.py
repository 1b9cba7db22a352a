"""Reading users' files within a size limit, and writing files whole or not at all."""

import bz2
import codecs
import gzip
import io
import logging
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from ontograft.errors import InputError, OptionError, OutputError, option

logger = logging.getLogger(__name__)

FilePath = str | PathLike[str]
STANDARD_INPUT = "-"
MAX_BYTES = 1 << 30
# How the parts of a folder output end. No other file of the folder is ever replaced.
PART_SUFFIX = ".ontograft.parquet"
_INPUT_DESCRIPTOR = 0
_OUTPUT_DESCRIPTOR = 1
_ERROR_DESCRIPTOR = 2
_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_ZIPPED = re.compile(rb"\x1f\x8b|BZh[1-9]1AY&SY")
_SQLITE_OPENING = b"SQLite format 3\0"
_UTF_16 = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_OPENING_FENCE = re.compile(rb"((?:\xef\xbb\xbf)?\s*)```+[\w-]*[ \t]*(?=[\r\n])")
_recorded: ContextVar[list[str]] = ContextVar("recorded")


def source_name(path: FilePath) -> str:
    """What to call an input in a message."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def extension(path: FilePath) -> str:
    """The lower-case extension that names a file's format.

    >>> extension("Terms.CSV.gz")
    'csv'
    """
    return Path(str(path).lower().removesuffix(".gz")).suffix.removeprefix(".")


def is_folder(path: FilePath | None) -> bool:
    """Whether a path is a folder's, or asks for a new one with a final slash."""
    return bool(path) and (_ends_in_slash(str(path)) or Path(path or "").is_dir())


def _ends_in_slash(path: str) -> bool:
    """On Windows, a backslash counts too."""
    return path.endswith(("/", os.sep))


def read_bytes(path: FilePath, *, allow_empty: bool = False) -> bytes:
    """The content of a file, or of standard input for "-", with gzip or bzip2 undone."""
    name = source_name(path)
    try:
        if str(path) == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            check_size(Path(path).stat().st_size, name, MAX_BYTES)
            with Path(path).open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(name, error.strerror or str(error)) from error
    data = unzipped(data, name, MAX_BYTES)
    if not allow_empty and (not data or data.isspace()):
        raise InputError(name, "the file is empty")
    return data


def read_opening(path: FilePath, size: int) -> bytes:
    """A file's first bytes, unzipped. A folder, a pipe or a file that cannot be read has none."""
    with suppress(OSError, EOFError, zlib.error), ExitStack() as stack:
        if Path(path).is_file():
            file = stack.enter_context(Path(path).open("rb"))
            if _ZIPPED.match(opening := file.peek()):
                return stack.enter_context(_zip_module(opening).open(file)).read(size)
            return file.read(size)
    return b""


def is_sqlite(path: FilePath) -> bool:
    return read_opening(path, len(_SQLITE_OPENING)) == _SQLITE_OPENING


def _zip_module(data: bytes) -> ModuleType:
    return bz2 if data.startswith(b"B") else gzip


def unzipped(data: bytes, source: str, limit: int) -> bytes:
    """The data with gzip or bzip2 undone, if it then has no more than `limit` bytes."""
    if _ZIPPED.match(data):
        try:
            with _zip_module(data).open(io.BytesIO(data)) as stream:
                data = stream.read(limit + 1)
        except (EOFError, zlib.error, OSError) as error:
            raise InputError(source, f"the zipped data is cut or damaged ({error})") from error
        if _ZIPPED.match(data):
            raise InputError(source, "zipped more than once")
    check_size(len(data), source, limit)
    return data


def check_size(size: int, source: str, limit: int) -> None:
    if size > limit:
        raise InputError(source, f"larger than the limit of {limit >> 20} MiB")


def unwrapped(data: bytes, source: str) -> bytes:
    """Text in a form that bytes can be searched in: not UTF-16, and not in a Markdown code fence.

    Line numbers stay as they are.

    >>> unwrapped("```csv\\nid\\n```".encode("utf-16"), "pasted.csv")
    b'\\nid\\n'
    """
    if data.startswith(_UTF_16):
        data = decode(data, source).encode()
    if (opening := _OPENING_FENCE.match(data)) and (closed := data.rstrip()).endswith(b"```"):
        inside = closed.rstrip(b"`")
        if inside.endswith((b"\r", b"\n")):
            return opening[1] + inside[opening.end() :]
    return data


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Text in UTF-8, UTF-16, or else `encoding`, which is Windows-1252 if none is named.

    UTF-8 and UTF-16 come first because one `encoding` serves all the inputs of a command.
    """
    keyword = option("encoding")
    if b"\0" not in data:
        try:
            return data.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            # Read as a code page, the letters before the fault would be garbled.
            if not encoding and not data[: error.start].isascii():
                line = data.count(b"\n", 0, error.start) + 1
                cause = f"not UTF-8 from here on: the file is binary or cut, or needs {keyword}"
                raise InputError(source, cause, f"line {line}") from error
    try:
        if encoding and not data.startswith(_UTF_16):
            text = data.decode(encoding)
        else:
            from charset_normalizer import from_bytes

            # Left to choose among all code pages, the library misreads short Windows sheets.
            text = str(from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best() or "")
    except LookupError as error:
        raise OptionError(f"{keyword}: {encoding!r} is not a known encoding") from error
    except UnicodeError as error:
        raise InputError(source, f"not {encoding} text; check {keyword}") from error
    if not text or "\0" in text:
        raise InputError(source, f"a binary file, or text that needs {keyword}")
    if not encoding and not data.startswith(_UTF_16) and (first := re.search("[^\0-\x7f]", text)):
        # Most bytes are letters in every code page, so only the user can tell.
        sample = text[max(first.start() - 10, 0) : first.end() + 10]
        shown = " ".join(sample.split())
        warn_of_encoding(
            f"{source}: read as Windows-1252, as in {shown!r}; if that is garbled, use {keyword}"
        )
    return text.removeprefix("\ufeff")


def warn_of_encoding(message: str) -> None:
    logger.warning("%s", message)
    _recorded.get([]).append(message)


@contextmanager
def recorded_encoding_warnings() -> Iterator[list[str]]:
    """The warnings that `decode` logs within the block, for a reader that keeps its result."""
    token = _recorded.set([])
    try:
        yield _recorded.get()
    finally:
        _recorded.reset(token)


@contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """A scratch path that replaces `path` once the block ends without an error."""
    if _ends_in_slash(str(path)):
        raise OutputError(f"cannot write {path}: this output is a file, not a folder")
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        if target.is_file():
            shutil.copymode(target, scratch)  # A private file stays private.
        scratch.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def is_stream(path: FilePath) -> bool:
    """Whether an output is written to and never replaced: a device, a pipe or an open descriptor.

    After `>> log`, `/dev/stdout` is a link to the log, which must keep what it holds.
    """
    return Path(path).is_char_device() or Path(path).is_fifo() or _descriptor(path) is not None


def _descriptor(path: FilePath) -> int | None:
    """The descriptor that the shell opened for this output, if it did."""
    if numbered := _DESCRIPTOR_PATH.fullmatch(str(path)):
        return int(numbered[1])
    standard = (_OUTPUT_DESCRIPTOR, _ERROR_DESCRIPTOR)
    return next((descriptor for descriptor in standard if _is_open_as(path, descriptor)), None)


def _is_open_as(path: FilePath, descriptor: int) -> bool:
    with suppress(OSError):  # The file does not exist, or the descriptor is closed.
        return os.path.samestat(Path(path).stat(), os.fstat(descriptor))
    return False


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file for an output. Unless it is a stream, it appears whole or not at all."""
    with ExitStack() as stack:
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            yield stack.enter_context(os.fdopen(descriptor, "wb", closefd=False))
        else:
            target = Path(path) if is_stream(path) else stack.enter_context(atomic_path(path))
            yield stack.enter_context(target.open("wb"))


def write_bytes(path: FilePath, data: bytes | Iterable[bytes]) -> None:
    """Write a file atomically, whole or piece by piece; gzipped if its name ends in `.gz`."""
    with ExitStack() as stack:
        stream: BinaryIO | gzip.GzipFile = stack.enter_context(open_output(path))
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
        stream.writelines([data] if isinstance(data, bytes) else data)


def check_output_paths(
    outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input."""
    named = [Path(p) for p in inputs if p is not None]
    reads_standard_input = Path(STANDARD_INPUT) in named
    sources = [path for path in named if path.exists()]
    for source in sources:
        if source.is_file() and _is_open_as(source, _OUTPUT_DESCRIPTOR):
            raise OutputError(f"{source} is an input; send standard output to another file")
    sources += [source.parent for source in sources if source.name.endswith(PART_SUFFIX)]
    seen: set[Path] = set()
    for output in (Path(p) for p in outputs if p is not None):
        is_redirected = (
            reads_standard_input and output.is_file() and _is_open_as(output, _INPUT_DESCRIPTOR)
        )
        if is_redirected or (output.exists() and any(map(output.samefile, sources))):
            raise OutputError(f"{output} is an input; choose another name for the output")
        if output.resolve() in seen:
            raise OutputError(f"{output} is named for two outputs")
        if not output.resolve().parent.is_dir():
            raise OutputError(f"cannot write {output}: its folder does not exist")
        if output.is_file() and not is_stream(output) and not os.access(output, os.W_OK):
            raise OutputError(f"cannot write {output}: the file is read-only")
        seen.add(output.resolve())
