"""The review page, and the routes under /review that only it uses."""

from base64 import b64encode
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.responses import FileResponse, JSONResponse
from pydantic import Base64Bytes, BaseModel, Field, StringConstraints
from starlette.exceptions import HTTPException

from ontograft.core.assistant import MAX_ITEMS
from ontograft.decisions import Option, Verdict
from ontograft.errors import OptionError, option_spelling, spelling_here
from ontograft.review import cards, views
from ontograft.review.exports import StoredDecisions
from ontograft.review.intake import BatchRequest
from ontograft.review.preview import UploadChoice
from ontograft.review.queue import QueueFilter
from ontograft.review.session import Answer, ReviewSession
from ontograft.review.tasks import warnings_into
from ontograft.review.uploads import Upload

# What the page sends, with the limit on each part.

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Short = Annotated[str, StringConstraints(max_length=2000)]
Long = Annotated[str, StringConstraints(max_length=10_000)]
Number = Annotated[int, Field(ge=0, lt=1 << 62)]
Share = Annotated[float, Field(ge=0, le=1)]


class UploadedFile(BaseModel):
    name: Short
    content: Base64Bytes


class UploadRequest(BaseModel):
    job: Name
    sheet: UploadedFile | None = None
    texts: UploadedFile | None = None
    sheet_name: Short = ""
    columns: dict[Name, Short] | None = Field(None, max_length=10)
    has_header: bool | None = None
    is_pasted: bool = False

    def batch_request(self, reviewer: str = "", title: str = "") -> BatchRequest:
        files = self.sheet, self.texts
        sheet, texts = (Upload.checked(file.name, file.content) if file else None for file in files)
        choice = UploadChoice(self.sheet_name, self.columns, self.has_header, self.is_pasted)
        return BatchRequest(self.job, reviewer, sheet, choice, texts, title)


class JobRequest(UploadRequest):
    reviewer: Name
    title: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = ""


class SelectedWords(BaseModel):
    number: Number
    start: Number
    end: Number


class IdChange(BaseModel):
    new_id: Short


class OptionInput(BaseModel):
    id: Short = ""
    label: Long = ""
    confidence: Share | None = None
    evidence: Long = ""
    child_id: Short = ""
    predicate: Short = ""
    iri: Short = ""
    note: Long = ""
    model: Short = ""


class AnswerInput(BaseModel):
    item: Number
    version: Number
    verdict: Verdict
    accepted: list[OptionInput] = Field([], max_length=1000)
    rejected: list[OptionInput] = Field([], max_length=1000)
    comment: Short = ""
    parts: list[Long] | None = Field(None, max_length=1000)

    def answer(self) -> Answer:
        accepted, rejected = (
            tuple(Option(**dict(choice)) for choice in choices)
            for choices in (self.accepted, self.rejected)
        )
        parts = None if self.parts is None else tuple(self.parts)
        return Answer(
            self.item, self.version, self.verdict, accepted, rejected, self.comment, parts
        )


class DecisionRequest(BaseModel):
    reviewer: Name
    answers: list[AnswerInput] = Field(min_length=1, max_length=MAX_ITEMS)
    bulk: bool = False


class UndoRequest(BaseModel):
    reviewer: Name


class ExportRequest(BaseModel):
    format: Short
    batch: Number | None = None
    new_ids: Short = ""


PAGE = Path(__file__).with_name("page")
# Named here, since the system's own table may call a script plain text, which browsers refuse.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in PAGE.iterdir() if path.suffix in _TYPES}


# What messages call an option that the page has its own way to set, or none.
_ON_THE_PAGE = {
    "new_ids": "in the export dialog",
    "encoding": "a copy that is saved as UTF-8",
    "text_column": "the preview",
    "output": "another format",
    "merged": "the ontology's download",
    "batch": "a batch",
}


def _as_on_the_page(name: str) -> str:
    """Any other option is the server's, as `serve` spells it."""
    return _ON_THE_PAGE.get(name) or option_spelling()(name)


async def _session(request: Request) -> ReviewSession:
    """A tab that was left open must not decide the item of the same number in another file."""
    spelling_here.set(_as_on_the_page)
    session = request.app.state.session
    if request.headers.get("x-session", session.name) != session.name:
        raise OptionError("the server now has another ontology or file; reload the page")
    return session


Session = Annotated[ReviewSession, Depends(_session)]
Filtered = Annotated[QueueFilter, Depends()]
router = APIRouter(include_in_schema=False)


def add_review(app: FastAPI, session: ReviewSession) -> None:
    """Give an application the page and its routes."""
    app.state.session = session
    app.include_router(router)


@router.get("/")
def page() -> FileResponse:
    return FileResponse(PAGE / "index.html", media_type="text/html")


@router.get("/page/{name}")
def page_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404)
    return FileResponse(_FILES[name], media_type=_TYPES[_FILES[name].suffix])


@router.get("/review")
def overview(session: Session) -> dict[str, Any]:
    with session.current():
        return views.overview(session)


@router.post("/review/tasks", status_code=202)
def submit(session: Session, given: JobRequest) -> dict[str, Any]:
    return asdict(session.submit(given.batch_request(given.reviewer, given.title)))


@router.post("/review/preview")
def upload_preview(session: Session, given: UploadRequest) -> JSONResponse:
    return JSONResponse(views.upload_preview(session, given.batch_request()))


@router.get("/review/tasks")
def tasks(session: Session) -> list[dict[str, Any]]:
    return [asdict(task) for task in session.tasks.all.values()]


@router.get("/review/batches/{batch}")
def summary(session: Session, batch: int, since: int | None = None) -> JSONResponse:
    with session.current():
        return JSONResponse(views.summary(session, batch, since))


@router.delete("/review/batches/{batch}")
def remove(session: Session, batch: int) -> None:
    session.remove(batch)


@router.post("/review/batches/{batch}/restore")
def restore(session: Session, batch: int) -> None:
    session.restore(batch)


@router.get("/review/batches/{batch}/texts/{number}")
def whole_text(session: Session, batch: int, number: int) -> JSONResponse:
    with session.current():
        return JSONResponse(views.whole_text(session, batch, number))


@router.post("/review/batches/{batch}/items")
def add_item(session: Session, batch: int, words: SelectedWords) -> dict[str, int]:
    return {"id": session.add_item(batch, words.number, words.start, words.end).id}


@router.post("/review/batches/{batch}/again", status_code=202)
def suggest_again(session: Session, batch: int) -> dict[str, Any]:
    return asdict(session.suggest_again(batch))


@router.get("/review/batches/{batch}/queue")
def queue(session: Session, batch: int, wanted: Filtered) -> JSONResponse:
    with session.current():
        return JSONResponse(views.queue(session, batch, wanted))


@router.get("/review/batches/{batch}/bulk")
def bulk_preview(session: Session, batch: int, wanted: Filtered, threshold: Share) -> JSONResponse:
    with session.current():
        return JSONResponse(views.bulk_preview(session, batch, wanted, threshold))


@router.post("/review/batches/{batch}/undo")
def undo(session: Session, batch: int, who: UndoRequest) -> JSONResponse:
    with session.current():
        return JSONResponse(views.undone(session, session.undo(batch, who.reviewer)))


@router.post("/review/decisions")
def decide(session: Session, step: DecisionRequest) -> JSONResponse:
    answers = [given.answer() for given in step.answers]
    with session.current():
        return JSONResponse(
            views.changed(session, session.decide(answers, step.reviewer, step.bulk))
        )


@router.get("/review/items/{item}")
def item_card(session: Session, item: int) -> JSONResponse:
    with session.current():
        return JSONResponse(cards.card(session, session.state.item(item)))


@router.post("/review/items/{item}/id")
def change_id(session: Session, item: int, change: IdChange) -> None:
    session.change_id(item, change.new_id.strip())


@router.get("/review/items/{item}/search")
def search(
    session: Session, item: int, q: Annotated[str, Query(max_length=500)], under: str | None = None
) -> JSONResponse:
    with session.current():
        return JSONResponse(cards.search(session, session.state.item(item), q, under))


@router.post("/review/export")  # Not a GET, since the store remembers the ids that it gives.
def export(session: Session, wanted: ExportRequest) -> JSONResponse:
    notes: list[str] = []
    with session.current(), warnings_into(notes):
        decisions = StoredDecisions(session.state, session.store, wanted.batch)
        file = decisions.download(wanted.format, wanted.new_ids.strip())
    content = b64encode(file.data).decode()
    return JSONResponse({"name": file.name, "content": content, "notes": notes})
