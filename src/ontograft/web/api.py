"""Place, link, annotate and search, as JSON."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ontograft.annotation.results import Mention
from ontograft.decisions import TermProposal
from ontograft.link import Link
from ontograft.ontology import Synonym, Term
from ontograft.place.job import MAX_LABEL
from ontograft.review import Workbench

MAX_TERMS, MAX_TEXTS, MAX_CHARACTERS, MAX_K = 1000, 10_000, 1_000_000, 100

Name = Annotated[str, Field(max_length=MAX_LABEL)]
Passage = Annotated[str, Field(max_length=MAX_CHARACTERS)]
K = Annotated[int, Field(ge=1, le=MAX_K, description="How many suggestions each input gets.")]
# As in the command's sheet. The last bits depend on how many threads a sum was split among.
Rounded = Annotated[float, AfterValidator(lambda value: round(value, 4))]


class RequestBody(BaseModel):
    # An unknown field is refused, since it is most likely a misspelt option.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        """A bare string stands for the first field."""
        return {next(iter(cls.model_fields)): value} if isinstance(value, str) else value


class NewTermInput(RequestBody):
    label: Name = Field(min_length=1)
    id: Name = ""
    definition: str = Field("", max_length=10_000)
    synonyms: list[Name] = Field([], max_length=100)


class PlaceRequest(RequestBody):
    terms: list[NewTermInput] = Field(max_length=MAX_TERMS, examples=[[{"label": "rye sourdough"}]])
    k: K = 5
    independent: bool = Field(False, description="No new term may be another's parent.")
    under: Name | None = Field(None, description="A term's id or label.", examples=[None])


class TextInput(RequestBody):
    text: Passage
    doc: Name = Field("", description="Texts with one doc share their abbreviations.")


class PhraseInput(TextInput):
    context: Passage = Field("", description="The sentence that the text is from.")


class TextsRequest(RequestBody):
    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        size = sum(len(part) for text in vars(self)["texts"] for part in vars(text).values())
        if size > MAX_CHARACTERS:
            raise ValueError(f"a request holds at most {MAX_CHARACTERS:,} characters of text")
        return self


class LinkRequest(TextsRequest):
    texts: list[PhraseInput] = Field(max_length=MAX_TEXTS, examples=[[{"text": "granny smith"}]])
    k: K = 5


class AnnotateRequest(TextsRequest):
    texts: list[TextInput] = Field(
        max_length=MAX_TEXTS, examples=[[{"text": "Rye bread and brie."}]]
    )


class TermReply(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    label: str


class PositionReply(BaseModel):
    """No `parent` is a new root, and no `child` is a leaf slot."""

    model_config = ConfigDict(from_attributes=True)

    parent: TermReply | None
    child: TermReply | None
    confidence: Rounded
    evidence: str


class PlacementReply(BaseModel):
    """`match` is the term that already has this name, if one does."""

    model_config = ConfigDict(from_attributes=True)

    term: TermReply
    status: str
    match: TermReply | None
    positions: list[PositionReply]
    proposals: list[TermProposal]


class SearchReply(TermReply):
    matched_name: str
    definition: str
    parents: list[TermReply]


class ErrorReply(BaseModel):
    detail: str


def job_routes(bench: Workbench) -> APIRouter:
    """The routes under /api. Each answers in the order of its inputs."""
    refusals = {400: "It cannot be done", 413: "Too large", 422: "Malformed, or past a limit"}
    router = APIRouter(
        prefix="/api",
        tags=["jobs"],
        responses={
            code: {"model": ErrorReply, "description": why} for code, why in refusals.items()
        },
    )

    @router.post("/place", summary="Place new terms")
    def place(request: PlaceRequest) -> list[PlacementReply]:
        """Where each new term belongs. The first call learns from the ontology, and is slow."""
        terms = [
            Term(term.id, term.label, term.definition, tuple(map(Synonym, term.synonyms)))
            for term in request.terms
        ]
        placed = bench.place(terms, **request.model_dump(exclude={"terms"}))
        return [PlacementReply.model_validate(placement) for placement in placed]

    @router.post("/link", summary="Link phrases and sentences to terms")
    def link(request: LinkRequest) -> list[Link]:
        """The terms that each phrase names, or that each sentence is about."""
        links = bench.link(
            [phrase.text for phrase in request.texts],
            request.k,
            contexts=[phrase.context for phrase in request.texts],
            docs=[phrase.doc for phrase in request.texts],
        )
        return list(links)

    @router.post("/annotate", summary="Find the mentions in texts")
    def annotate(request: AnnotateRequest) -> list[list[Mention]]:
        """The mentions in each text. Offsets count code points from 0, end excluded."""
        texts, docs = [t.text for t in request.texts], [t.doc for t in request.texts]
        return list(bench.annotate(texts, docs))

    @router.get("/search", summary="Search for terms")
    def search(
        q: Annotated[str, Query(max_length=MAX_LABEL, description="Words may be cut short.")],
        k: Annotated[int, Query(ge=1, le=MAX_K)] = 10,
    ) -> list[SearchReply]:
        """Terms by label, synonym or id."""
        terms = bench.ontology.terms
        return [
            SearchReply(
                id=hit.id,
                label=hit.label,
                matched_name=hit.name,
                definition=terms[hit.id].definition,
                parents=[TermReply.model_validate(terms[id]) for id in terms[hit.id].parents],
            )
            for hit in bench.search(q, k)
        ]

    return router
