"""One ontology with the jobs that are built on it, shared by a server's threads."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from ontograft.core.scope import Scope
from ontograft.core.state import ReviewState
from ontograft.core.status import load_state
from ontograft.core.term_search import Hit, TermSearch
from ontograft.encoding import Encoder
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath

T = TypeVar("T")


class Workspace:
    """What every job needs while it is served. `review.Workbench` is its public form.

    Attributes:
        model: The encoder's name and fingerprint, as a decision records it.
        current_state: Gives the review that the jobs must take into account, locked and up to
            date. Until a session sets it, that review is empty.
    """

    def __init__(
        self,
        ontology: Ontology,
        model: Encoder | FilePath | None = None,
        *,
        target: Ontology | None = None,
        prefixes: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        self.ontology, self.target, self.prefixes, self.seed = ontology, target, prefixes, seed
        self.scope = Scope(ontology, prefixes, target)
        self.encoder = Encoder.load(model, ontology.language)
        self.model_name = _model_name(self.encoder.folder)
        self.model = f"{self.model_name}@{self.encoder.fingerprint[:8]}"
        empty = nullcontext(load_state(self.scope))
        self.current_state: Callable[[], AbstractContextManager[ReviewState]] = lambda: empty
        self._built: dict[object, Any] = {}
        self._build_locks: dict[object, Lock] = {}

    def shared(self, build: Callable[["Workspace"], T]) -> T:
        """What `build` gives for this workspace. The first caller builds it while others wait."""
        with self._build_locks.setdefault(build, Lock()):
            if build not in self._built:
                self._built[build] = build(self)
            return self._built[build]

    def is_built(self, build: Callable[["Workspace"], object]) -> bool:
        """Whether `shared` would answer at once."""
        return build in self._built

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        """Find the ontology's terms while a name is being typed.

        Args:
            query: A label, synonym, id or IRI. Its words may be cut short, and in any order.
            limit: The most terms to give.

        Returns:
            Each term's `id` and `label`, and the `name` that matched; the best first. An obsolete
            id gives its replacement.
        """
        id = self.ontology.id(query.strip())
        if id not in self.ontology.terms and (term := self.ontology.replacement(id)):
            return [Hit(term.id, term.label, id)]
        return self.shared(_term_search)(id, limit)


def file_name(ontology: Ontology) -> str:
    """What the page calls an ontology."""
    return ontology.sources[0].name if ontology.sources else "the ontology"


def _term_search(workspace: Workspace) -> TermSearch:
    return TermSearch(workspace.ontology.terms.values())


def _model_name(folder: Path) -> str:
    """A model's name, also where its folder is a snapshot in the Hugging Face cache.

    >>> _model_name(Path("hub/models--acme--mini/snapshots/1f3a")), _model_name(Path("runs/tuned"))
    ('mini', 'tuned')
    """
    cached = [part for part in folder.parts if part.startswith("models--")]
    return cached[-1].rpartition("--")[2] if cached else folder.resolve().name
