"""A user's text file with the way in which it was saved, so that an edit keeps its other bytes."""

import codecs
import logging
from contextlib import suppress
from dataclasses import dataclass

from ontograft.runtime.files import FilePath, decode, read_bytes, source_name, unwrapped

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedText:
    """A file's text, as the readers see it.

    Attributes:
        codec: What its bytes are in.
        opening: The bytes before the text: a byte order mark, or the start of a code fence.
        closing: The bytes after it.

    >>> saved = SavedText.of("thé".encode("utf-16"), "tea.txt", None)
    >>> saved.encode(saved.text + " vert", "new.txt") == "thé vert".encode("utf-16")
    True
    """

    text: str
    codec: str = "utf-8"
    opening: bytes = b""
    closing: bytes = b""

    @classmethod
    def read(cls, path: FilePath, encoding: str | None) -> "SavedText":
        return cls.of(read_bytes(path), source_name(path), encoding)

    @classmethod
    def of(cls, data: bytes, source: str, encoding: str | None) -> "SavedText":
        text = decode(unwrapped(data, source), source, encoding)
        wide = ["utf-16-be" if data.startswith((codecs.BOM_UTF16_BE, b"\0")) else "utf-16-le"]
        # Text that is all ASCII fits any code page, so the one that the user named comes first.
        narrow = [encoding, "utf-8", "cp1252"] if text.isascii() else ["utf-8", encoding, "cp1252"]
        if data.startswith(codecs.BOM_UTF8):
            narrow = ["utf-8"]
        for codec in wide if b"\0" in data else filter(None, narrow):
            with suppress(UnicodeEncodeError):
                opening, found, closing = data.partition(text.encode(codec))
                if found:
                    return cls(text, codec, opening, closing)
        return cls(text)

    def encode(self, text: str, path: FilePath, *, is_xml: bool = False) -> bytes:
        """An edited text, saved in the same way unless its code page lacks a new character."""
        try:
            data = text.encode(self.codec, "xmlcharrefreplace" if is_xml else "strict")
        except UnicodeEncodeError as error:
            character = text[error.start]
            logger.warning("%s is in UTF-8, since %s has no %r", path, self.codec, character)
            return text.encode("utf-8-sig")
        return self.opening + data + self.closing
