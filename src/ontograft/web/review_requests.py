"""What the review page sends, with the limit on each part."""

from typing import Annotated

from pydantic import Base64Bytes, BaseModel, Field, StringConstraints

from ontograft.decisions import Option, Verdict
from ontograft.review.answers import Answer
from ontograft.review.intake import Job
from ontograft.review.uploads import MAX_ITEMS

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Short = Annotated[str, StringConstraints(max_length=2000)]
Long = Annotated[str, StringConstraints(max_length=10_000)]
Number = Annotated[int, Field(ge=0, lt=1 << 62)]
Share = Annotated[float, Field(ge=0, le=1)]


class File(BaseModel):
    name: Short
    content: Base64Bytes


class Submission(BaseModel):
    job: Job
    reviewer: Name
    sheet: File | None = None
    column: Short = ""
    texts: File | None = None


class Choice(BaseModel):
    id: Short = ""
    label: Long = ""
    confidence: Share | None = None
    evidence: Long = ""
    child_id: Short = ""
    predicate: Short = ""
    iri: Short = ""
    note: Long = ""
    model: Short = ""


class Said(BaseModel):
    item: Number
    version: Number
    verdict: Verdict
    accepted: list[Choice] = Field([], max_length=1000)
    rejected: list[Choice] = Field([], max_length=1000)
    comment: Short = ""

    def answer(self) -> Answer:
        accepted, rejected = (
            tuple(Option(**dict(choice)) for choice in choices)
            for choices in (self.accepted, self.rejected)
        )
        return Answer(self.item, self.version, self.verdict, accepted, rejected, self.comment)


class Step(BaseModel):
    reviewer: Name
    answers: list[Said] = Field(min_length=1, max_length=MAX_ITEMS)
    bulk: bool = False


class Reviewer(BaseModel):
    reviewer: Name


class Download(BaseModel):
    format: Short
    batch: Number | None = None
    new_ids: Short = ""
