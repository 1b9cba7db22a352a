"""Ontologies that are named by an address: `obo:NAME` or a URL.

Each is downloaded once, into a folder of the cache with a record of where and when it is from. A
download replaces the cached copy only after it has been read as an ontology.
"""

import json
import logging
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import httpx2

from ontograft.errors import InputError, option
from ontograft.ontology.document import ColumnChoice, OntologyDocument
from ontograft.ontology.formats import WEB_PAGE, as_document, detect_syntax, parse_content
from ontograft.runtime.cache import ONTOLOGIES, digest
from ontograft.runtime.files import MAX_BYTES, extension, unzipped, write_bytes
from ontograft.runtime.http_client import ServiceError, download

logger = logging.getLogger(__name__)

OBO_URL = "https://purl.obolibrary.org/obo/"
OBO_URL_VARIABLE = "ONTOGRAFT_OBO_URL"
FORMAT_VERSION = 1
_RECORD = ".download.json"
# An ontology's id, such as uberon; or the path of one of its files, such as go/go-basic.obo.
_OBO_NAME = re.compile(r"\w[\w.-]*+(?:/\w[\w.-]*+)*+", re.ASCII)
# OBO is the smaller and quicker to read, but not every ontology is published in it.
_OBO_EXTENSIONS = ("obo", "owl")


@dataclass(frozen=True)
class _Record:
    """What is known of a cached copy. `file` is its name, and `etag` the server's tag for it."""

    file: str
    date: str
    version: str
    etag: str
    format_version: int = FORMAT_VERSION


def fetch_address(
    address: str, encoding: str | None, columns: ColumnChoice, *, refresh: bool
) -> tuple[Path, str, OntologyDocument | None]:
    """The cached copy of an ontology, which is downloaded first if need be.

    Returns:
        Its path, a note of where it is from and, if it is new, what it states.

    Raises:
        InputError: If the address is malformed, or the download fails or is no ontology.
    """
    urls = _urls(address)
    name = _without_secrets(address)
    folder = ONTOLOGIES.path(digest(str(urls[0])))
    cached = _cached_record(folder)
    record, document = cached, None
    if refresh or not cached:
        try:
            record, document = _fetch(urls, folder, cached, encoding, columns)
        except (InputError, ServiceError) as error:
            cause = error.cause if isinstance(error, InputError) else str(error)
            kept = f"; the copy of {cached.date} is kept" if cached else ""
            raise InputError(name, f"the download failed: {cause}{kept}") from None
    assert record is not None
    version = f"version {record.version}, " if record.version else ""
    advice = "" if refresh or not cached else f"; {option('refresh')} updates it"
    return folder / record.file, f"{name}: {version}downloaded on {record.date}{advice}", document


def _urls(address: str) -> list[httpx2.URL]:
    """Where an address may lead, in the order to try."""
    texts = [address]
    if address.lower().startswith("obo:"):
        name = address[len("obo:") :].strip()
        if not _OBO_NAME.fullmatch(name):
            raise InputError(address, "an ontology of the OBO Foundry is named as in obo:uberon")
        base = (os.environ.get(OBO_URL_VARIABLE) or OBO_URL).rstrip("/")
        files = [name] if extension(name) else [f"{name.lower()}.{e}" for e in _OBO_EXTENSIONS]
        texts = [f"{base}/{file}" for file in files]
    with suppress(httpx2.InvalidURL, UnicodeError):
        urls = [httpx2.URL(text.strip()).copy_with(fragment=None) for text in texts]
        if all(url.host and url.scheme in ("http", "https") for url in urls):
            return urls
    raise InputError(_without_secrets(texts[0]), "not a valid URL")


def _without_secrets(address: str) -> str:
    """An address for messages, without the password or the query, which may hold a key."""
    return re.sub(r"(?<=://)[^/]*@", "", address.partition("?")[0], count=1)


def _cached_record(folder: Path) -> _Record | None:
    """None if there is no copy, or if its record is damaged or of another format."""
    with suppress(OSError, ValueError, TypeError):
        record = _Record(**json.loads((folder / _RECORD).read_bytes()))
        if record.format_version == FORMAT_VERSION and (folder / record.file).is_file():
            return record
    return None


def _fetch(
    urls: list[httpx2.URL],
    folder: Path,
    cached: _Record | None,
    encoding: str | None,
    columns: ColumnChoice,
) -> tuple[_Record, OntologyDocument | None]:
    """Bring the cached copy up to date. It gives a document only if it had to read a new one."""
    url, reply, data = _first_that_exists(urls, cached.etag if cached else "")
    today = datetime.now(UTC).date().isoformat()
    if cached and reply.status_code == httpx2.codes.NOT_MODIFIED:
        record, document = replace(cached, date=today), None
    else:
        file = _file_name(url, reply.url)
        data = unzipped(data, file, MAX_BYTES)
        document = _read_download(data, file, reply, encoding, columns)
        if document.format == "OBO" and (cached or not _states_its_length(reply)):
            _check_last_line(data, file)
        record = _Record(file, today, document.version, reply.headers.get("ETag", ""))
        folder.mkdir(exist_ok=True)
        write_bytes(folder / file, data)
        if cached and cached.file != file:
            (folder / cached.file).unlink(missing_ok=True)
    etag = record.etag if record.etag.isascii() and record.etag.isprintable() else ""
    write_bytes(folder / _RECORD, json.dumps(asdict(replace(record, etag=etag))).encode())
    return record, document


def _first_that_exists(
    urls: list[httpx2.URL], etag: str
) -> tuple[httpx2.URL, httpx2.Response, bytes]:
    url, *others = urls
    logger.info("Downloading %s", _without_secrets(str(url)))
    try:
        return url, *download(url, MAX_BYTES, etag)
    except ServiceError as error:
        if not others or error.status != httpx2.codes.NOT_FOUND:
            raise
    return _first_that_exists(others, etag)


def _states_its_length(reply: httpx2.Response) -> bool:
    """Otherwise a connection that breaks looks like the end of the file."""
    return "Content-Length" in reply.headers or "Transfer-Encoding" in reply.headers


def _check_last_line(data: bytes, file: str) -> None:
    """OBO has no closing mark, so this is the only sign of a cut."""
    if not data.endswith((b"\n", b"\r")):
        raise InputError(file, "the file seems to be cut, since its last line is not ended")


def _file_name(asked: httpx2.URL, final: httpx2.URL) -> str:
    """A safe name for the copy. Its stem names the user's decisions, so no server chooses it."""
    own, last = (
        re.sub(r"[^\w.-]", "_", u.path.rstrip("/").rpartition("/")[2]) for u in (asked, final)
    )
    name = own.removesuffix(".gz").removesuffix(".bz2").strip(".")[-100:] or "ontology"
    ending = extension(last.removesuffix(".bz2"))[:10]
    return name if extension(name) or not ending else f"{name}.{ending}"


def _read_download(
    data: bytes, file: str, reply: httpx2.Response, encoding: str | None, columns: ColumnChoice
) -> OntologyDocument:
    """What a download states, unless it is a web page, or a server's message."""
    if not data.strip():
        raise InputError(file, "the server sent an empty file")
    syntax = detect_syntax(data)
    says_html = "html" in reply.headers.get("Content-Type", "") and data.lstrip().startswith(b"<")
    if syntax == WEB_PAGE or (says_html and b"<html" in data[:2000].lower()):
        raise InputError(file, "the server sent a web page; give the address of the raw file")
    document = as_document(parse_content(data, file, encoding, columns))
    # Any text passes for a list, and any JSON for a record, so a lone one is the server's message.
    is_message = document.format in ("table", "nested JSON") and len(document.terms) < 2
    if is_message or not (document.terms or document.properties):
        start = " ".join(data[:60].decode(errors="replace").split())
        raise InputError(file, f"the server sent no ontology, but {start!r}")
    return document
