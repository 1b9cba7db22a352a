"""The errors that users can act on. The command shows each as one line, with no traceback."""

import copyreg
from typing import Any


class OntograftError(Exception):
    """A request that cannot be carried out; the message says why."""

    def __reduce__(self) -> tuple[Any, ...]:
        """To cross between processes. The default would hand a subclass only the message."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class InputError(OntograftError):
    """A fault in a user's file.

    >>> print(InputError("terms.csv", "no column 'label'", place="row 1"))
    terms.csv, row 1: no column 'label'
    """

    def __init__(self, source: object, cause: str, place: str = "") -> None:
        super().__init__(f"{source}{', ' + place if place else ''}: {cause}")
        self.source, self.cause, self.place = str(source), cause, place


class MissingExtraError(OntograftError):
    """A feature needs packages that the base install leaves out."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra; "
            f"in the ontograft folder, run: pip install '.[{extra}]'"
        )
