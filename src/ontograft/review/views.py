"""What the page asks for, as plain data: the batches, a queue, and what a step has changed.

Call each of these within `ReviewSession.current`.
"""

from collections import Counter
from dataclasses import asdict, replace

from ontograft.core.assistant import MAX_ITEMS, PICKED, JobForm
from ontograft.core.ids import placeholder_number
from ontograft.core.registry import find_kind
from ontograft.core.state import GrownHierarchy
from ontograft.core.status import kind_of
from ontograft.core.workspace import file_name
from ontograft.decisions import Batch, Item, UndoneDecision
from ontograft.review.cards import LONGEST_ENTRY, Json, option_json, queue_entry
from ontograft.review.exports import download_formats
from ontograft.review.intake import OPEN, BatchRequest
from ontograft.review.preview import SHOWN_ROWS, arrange
from ontograft.review.queue import QueueFilter, preview_bulk, queued_items
from ontograft.review.session import ReviewSession, check_text_number
from ontograft.review.uploads import MAX_UPLOAD


def overview(session: ReviewSession) -> Json:
    """The server's ontology, limits, jobs and batches."""
    workspace = session.workspace
    return {
        "ontology": file_name(workspace.ontology),
        "terms": len(workspace.ontology.terms),
        "model": workspace.model,
        "store": session.store.path.name,
        "session": session.name,
        "max_upload": MAX_UPLOAD,
        "max_items": MAX_ITEMS,
        "picked": PICKED,
        "jobs": _job_forms(session),
        "batches": [summary(session, batch) for batch in session.state.batches],
        "removed": list(map(_described, session.removed().values())),
    }


def summary(session: ReviewSession, batch: int, since: int | None = None) -> Json | None:
    """How far a batch has come, and what can be done with it.

    With `since`, a revision, it has the items that have `changed`, or is None if nothing has.
    """
    state = session.state
    revision = session.feed.revision(state)
    if since == revision:
        return None
    if batch not in state.batches and (removed := session.removed().get(batch)):
        return _described(removed) | {"removed": True, "revision": revision, "counts": {}}
    own, states = state.batch(batch), session.feed.states(state, batch)
    kind = find_kind(own.kind)
    models = {state.model(item) for item, _, _ in states if not item.is_decided}
    new = [item for item, _, seen in states if since is not None and seen > since]
    return _described(own) | {
        "revision": revision,
        "changed": [queue_entry(state, i) | {"batch": batch, "version": i.version} for i in new],
        "counts": Counter(item_state for _, item_state, _ in states),
        "predicates": kind.predicates,
        "formats": download_formats(kind, state.ontology),
        "unnamed": kind.adds_terms and any(map(placeholder_number, state.new_terms)),
        "adds_terms": kind.adds_terms,
        "judges_every_option": kind.judges_every_option,
        "repeatable": own.job in session.repeatable_jobs and bool(models),
        "of_another_model": bool(models - {session.workspace.model}),
    }


def _described(batch: Batch) -> Json:
    return asdict(batch) | {"title": batch.title or batch.name}


def queue(session: ReviewSession, batch: int, wanted: QueueFilter) -> list[Json]:
    """A line for each item that fits a filter."""
    return [
        queue_entry(session.state, item, depth) | {"confidence": kind_of(item).confidence(item)}
        for item, depth in queued_items(session.state, batch, wanted)
    ]


def changed(session: ReviewSession, items: list[Item]) -> Json:
    """The lines of some items, and of the accepted new terms whose status hangs on theirs."""
    state = session.state
    hierarchy = state.derived(GrownHierarchy)
    children = (id for term in state.proposed_ids(items) for id in hierarchy.new_children(term))
    every = [*items, *(state.new_terms[id] for id in children)]
    entries = [queue_entry(state, item) | {"batch": item.batch} for item in every]
    return {"entries": entries}


def undone(session: ReviewSession, steps: list[UndoneDecision]) -> Json:
    """What an undo took back. `standing` names the reviewers whose later verdicts it left."""
    later = (each.item.decision for each in steps if each.has_later_verdict)
    is_comment = any(each.decision.verdict == "comment" for each in steps)
    return changed(session, [each.item for each in steps]) | {
        "undone": [each.decision.verdict for each in steps],
        "comment": steps[0].decision.comment if steps else "",
        "standing": [] if is_comment else sorted({each.reviewer for each in later if each}),
    }


def whole_text(session: ReviewSession, batch: int, number: int) -> Json:
    """One of the texts that a batch's job ran on, with its items marked."""
    state, inputs = session.state, session.texts(batch)
    check_text_number(number, inputs)
    assistant = session.assistant(state.batch(batch).kind)
    pieces = assistant.text_pieces(inputs.texts[number - 1], number, batch, state)
    return {"number": number, "count": len(inputs.texts), "pieces": pieces}


def upload_preview(session: ReviewSession, request: BatchRequest) -> Json | None:
    """The first rows of an upload as its job would read them; None if it is no table."""
    if request.sheet is None:
        return None
    sheet = replace(request.sheet, sheet_name=request.choice.sheet_name)
    job = session.intake().output_of(sheet)
    if not (assistant := session.assistants.get(job or request.job)):
        return None
    arranged = arrange(sheet, request.choice, assistant)
    table = arranged.table
    # An output is read as it is, but one of `link` may repeat several columns of texts.
    has_roles = not job or (assistant.can_repeat and arranged.roles.get("text") == "")
    is_shown = table is not None and has_roles
    return {
        "output_of": job,
        "sheets": table.sheets if table else [],
        "sheet_name": table.sheet if table else "",
        "columns": table.columns if table and is_shown else [],
        "rows": [[c[:LONGEST_ENTRY] for c in r] for r in table.rows[:SHOWN_ROWS]]
        if table and is_shown
        else [],
        "roles": arranged.roles,
        "has_header": arranged.has_header,
        "can_lack_header": bool(
            table and is_shown and request.choice.is_pasted and len(table.columns) > 1
        ),
    }


def bulk_preview(session: ReviewSession, batch: int, wanted: QueueFilter, threshold: float) -> Json:
    """The answers that the bulk action would save, with their items' texts."""
    state = session.state
    items = [item for item, _ in queued_items(state, batch, wanted)]
    found = preview_bulk(session, items, threshold)
    answers = [vars(a) | {"accepted": list(map(option_json, a.accepted))} for a in found.answers]
    texts = [state.items[answer.item].subject.text[:LONGEST_ENTRY] for answer in found.answers]
    return {"answers": answers, "left": found.left, "texts": texts}


def _job_forms(session: ReviewSession) -> list[Json]:
    """The jobs that take a sheet, then opening an output, and then the jobs that take none."""
    forms = {name: each.form for name, each in session.assistants.items() if each.form}
    hint = f"Of {', '.join(session.assistants)}. Marks are kept."
    forms[OPEN] = JobForm("A command's output", hint)
    ordered = sorted(forms.items(), key=lambda named: not named[1].takes_sheet)
    return [asdict(form) | {"name": name} for name, form in ordered]
