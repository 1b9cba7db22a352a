"""The Reconciliation Service API 0.2, through which OpenRefine uses the ontology.

Every term is both an entity and a type, whose members are the terms of its branch.
"""

from html import escape
from typing import Annotated, Any, Literal
from urllib.parse import quote_plus, unquote

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from ontograft.link import Candidate, Link
from ontograft.ontology import Ontology, Term
from ontograft.review import Workbench
from ontograft.runtime.defaults import MIN_CONFIDENCE
from ontograft.web.api import MAX_K, Name
from ontograft.web.guard import MAX_BODY

PATH = "/reconcile"
BATCH_SIZE = 200
# A longer cell gets no candidates, and a longer context is left out.
LONGEST_TEXT = 10_000
# A query with a type gets those of this many candidates that lie in its branch.
TYPED_QUERY_DEPTH = 200
ANY_TERM = {"id": "owl:Class", "name": "any term"}
CONTEXT = {"id": "context", "name": "context", "description": "The sentence that the text is from"}

_SUGGESTIONS = 20
_PREVIEW = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>
body {{ font: 14px/1.4 system-ui, sans-serif; margin: 0; background: white }}
section {{ padding: .5rem }}
section[id]:not(:target), :target ~ section {{ display: none }}
</style>
<body>
{sections}
</body></html>
"""
# Unlike the other pages, a preview is made to be framed.
_PREVIEW_POLICY = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'"}
# OpenRefine escapes every % in a template again, so these are left as they are in a token.
_SAFE_IN_QUERY = "!$'()*,/:;=?@"
_FORM_SCHEMA = {
    "type": "object",
    "required": ["queries"],
    "properties": {"queries": {"type": "string"}},
}
_FORM_BODY = {
    "required": True,
    "content": {"application/x-www-form-urlencoded": {"schema": _FORM_SCHEMA}},
}

Json = dict[str, Any]


class QueryProperty(BaseModel):
    pid: Name
    v: Any


class ReconciliationQuery(BaseModel):
    query: str = ""
    type: Name | list[Name] | None = None
    type_strict: Literal["any", "should", "all"] = "should"
    limit: float = Field(5, ge=1)
    properties: list[QueryProperty] = []

    @property
    def types(self) -> set[str]:
        named = self.type if isinstance(self.type, list) else [self.type or ""]
        return set(named) - {"", ANY_TERM["id"]}

    @property
    def text(self) -> str:
        return self.query if len(self.query) <= LONGEST_TEXT else ""

    @property
    def context(self) -> str:
        values = (p.v for p in self.properties if p.pid == CONTEXT["id"])
        return next((v for v in values if isinstance(v, str) and len(v) <= LONGEST_TEXT), "")


_BATCH = TypeAdapter(dict[Name, ReconciliationQuery])


def allow_any_origin(app: ASGIApp) -> ASGIApp:
    """Middleware that adds CORS to the routes here, and to no others."""
    shared = CORSMiddleware(app, ["*"], ["GET", "POST"], ["authorization"])

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = f"{scope.get('path')}/".startswith(f"{PATH}/")
        await (shared if is_ours else app)(scope, receive, send)

    return route


def reconciliation_routes(bench: Workbench) -> APIRouter:
    """The routes under /reconcile. None changes anything."""
    router, ontology = APIRouter(prefix=PATH, tags=["reconciliation"]), bench.ontology

    @router.get("")
    def manifest(request: Request, queries: str | None = None) -> Json:
        """What the service offers or, given `queries`, the same as a POST."""
        return _manifest(request, ontology) if queries is None else reconcile(queries)

    @router.post("", openapi_extra={"requestBody": _FORM_BODY})
    def reconcile(queries: Annotated[str, Depends(_posted_queries)]) -> Json:
        """Candidates for a batch such as `{"q0": {"query": "granny smith"}}`."""
        batch = _read_batch(queries)
        for type in {type for query in batch.values() for type in query.types}:
            _term(ontology, type)
        answers = {}
        for typed in (False, True):
            own = {key: q for key, q in batch.items() if bool(q.types) == typed}
            most_wanted = max((query.limit for query in own.values()), default=1)
            k = TYPED_QUERY_DEPTH if typed else int(min(most_wanted, MAX_K))
            texts, contexts = [q.text for q in own.values()], [q.context for q in own.values()]
            for key, link in zip(own, bench.link(texts, k, contexts=contexts), strict=True):
                answers[key] = {"result": _results(own[key], link, ontology)}
        return {key: answers[key] for key in batch}

    @router.get("/suggest/entity")
    @router.get("/suggest/type")
    def suggest(prefix: Name = "", cursor: Annotated[int, Query(ge=0, le=1000)] = 0) -> Json:
        """Terms whose names start as typed."""
        hits = bench.search(prefix, cursor + _SUGGESTIONS)[cursor:]
        return {"result": [_entity(ontology.terms[hit.id]) for hit in hits]}

    @router.get("/suggest/property")
    def suggest_property(prefix: Name = "") -> Json:
        """The one property that refines a query."""
        return {"result": [CONTEXT] if CONTEXT["name"].startswith(prefix.lower()) else []}

    @router.get("/preview", response_class=HTMLResponse)
    def preview(request: Request, id: Name) -> HTMLResponse:
        """A small page about a term."""
        # OpenRefine leaves & and + in an id unescaped, so the id is the rest of the address.
        rest = unquote(f"&{request.scope['query_string'].decode('latin-1')}".partition("&id=")[2])
        if not (page := _preview(rest, ontology) or _preview(id, ontology)):
            raise _no_term(id)
        return HTMLResponse(page, headers=_PREVIEW_POLICY)

    return router


async def _posted_queries(request: Request) -> str:
    """FastAPI's own `Form` refuses a field of over 1 MB, which one long cell can make."""
    async with request.form(max_part_size=MAX_BODY) as form:
        if isinstance(queries := form.get("queries"), str):
            return queries
    raise HTTPException(422, "the form has no field 'queries'")


def _manifest(request: Request, ontology: Ontology) -> Json:
    base = str(request.url.replace(query=""))
    token = request.query_params.get("token")
    access = f"token={quote_plus(token, _SAFE_IN_QUERY)}&" if token else ""
    page = f"{base}/preview?{access}id={{{{id}}}}"
    manifest: Json = {
        "versions": ["0.2"],
        "name": f"{', '.join(path.name for path in ontology.sources) or 'ontology'} (ontograft)",
        "identifierSpace": f"{base}/preview?id=",
        "schemaSpace": "http://www.w3.org/2002/07/owl#Class",
        "defaultTypes": [ANY_TERM],
        "batchSize": BATCH_SIZE,
        "view": {"url": page},
        "preview": {"url": page, "width": 420, "height": 180},
    }
    if not token:  # A suggest path has no room for one.
        manifest["suggest"] = {
            kind: {"service_url": base, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        }
    return manifest


def _read_batch(text: str) -> dict[str, ReconciliationQuery]:
    try:
        batch = _BATCH.validate_json(text)
    except ValidationError as error:
        faults = [fault | {"loc": ("queries", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None
    if len(batch) > BATCH_SIZE:
        raise HTTPException(413, f"a batch holds at most {BATCH_SIZE} queries")
    return batch


def _term(ontology: Ontology, id: str) -> Term:
    if term := ontology.terms.get(ontology.id(id)):
        return term
    raise _no_term(id)


def _no_term(id: str) -> HTTPException:
    return HTTPException(404, f"the ontology has no term {id!r}")


def _results(query: ReconciliationQuery, link: Link, ontology: Ontology) -> list[Json]:
    types = set(map(ontology.id, query.types))

    def has_type(candidate: Candidate) -> bool:
        own = {candidate.term_id, *ontology.ancestors(candidate.term_id)}
        return types <= own if query.type_strict == "all" else bool(types & own)

    def result(candidate: Candidate) -> Json:
        term = ontology.terms[candidate.term_id]
        is_match = link.status == "match" and len(link.values) == 1
        is_sure = is_match and candidate.confidence >= MIN_CONFIDENCE
        parents = [{"id": id, "name": ontology.terms[id].label} for id in term.parents]
        return _entity(term) | {
            "score": round(100 * candidate.confidence, 1),
            # OpenRefine applies a match without asking, and takes only one.
            "match": is_sure,
            # It also preselects the commonest first type, which must not hide any term.
            "type": [ANY_TERM, *parents],
            "features": [{"id": "exact_name", "value": candidate.exact}],
        }

    candidates = [c for c in link.candidates if not types or has_type(c)]
    return [result(candidate) for candidate in candidates[: int(min(query.limit, MAX_K))]]


def _entity(term: Term) -> Json:
    return {"id": term.id, "name": term.label, "description": term.definition}


def _preview(id: str, ontology: Ontology) -> str:
    """The page for an id; empty if no term has it.

    OpenRefine leaves # in an id unescaped, so the browser sends only what comes before it. The page
    holds every term whose id goes on from there, and CSS's :target shows the one that was meant.
    A script could not, since OpenRefine frames the page in a sandbox.
    """
    start = f"{id}#"
    fragments = (term for term in ontology.terms.values() if term.id.startswith(start))
    sections = [
        _section(term, ontology, term.id.removeprefix(start))
        for term in sorted(fragments, key=lambda term: term.id == start)
    ]
    if exact := ontology.terms.get(ontology.id(id)):
        sections.append(_section(exact, ontology))
    title = exact.label if exact else id
    return _PREVIEW.format(title=escape(title), sections="\n".join(sections)) if sections else ""


def _section(term: Term, ontology: Ontology, fragment: str = "") -> str:
    lines = {
        "": term.definition,
        "Under: ": "; ".join(ontology.terms[id].label for id in term.parents),
        "Also: ": "; ".join(synonym.text for synonym in term.synonyms),
    }
    details = "".join(f"<p>{lead}{escape(text)}</p>" for lead, text in lines.items() if text)
    anchor = f' id="{escape(fragment)}"' if fragment else ""
    heading = f"<b>{escape(term.label)}</b> <small>{escape(term.id)}</small>"
    return f"<section{anchor}>{heading}{details}</section>"
