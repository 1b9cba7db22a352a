"""Checking on the review page: findings that could not be exported together are refused at once."""

from collections.abc import Sequence

from ontograft.checking.job import find_faults
from ontograft.checking.rejections import Rejections, judged_findings
from ontograft.checking.results import DUPLICATE
from ontograft.core.assistant import Assistant, JobForm, MadeSheet
from ontograft.core.decisions import Decisions
from ontograft.core.scope import is_own
from ontograft.core.state import ReviewState
from ontograft.core.status import decision_status
from ontograft.core.term_search import Hit
from ontograft.decisions import Item, Option
from ontograft.errors import OntograftError
from ontograft.ontology import Ontology


class CheckAssistant(Assistant):
    """Runs `check` on the server's ontology."""

    @property
    def form(self) -> JobForm:
        hint = "Wrong, missing, redundant and disjoint parents, and duplicates."
        return JobForm("Check the ontology", hint, takes_sheet=False)

    def make_sheet(self) -> MadeSheet:
        workspace = self.workspace
        with workspace.current_state() as state:
            rejections = Rejections(judged_findings(state))
        findings = find_faults(workspace.scope, workspace.encoder, rejections, seed=workspace.seed)
        if not findings:
            raise OntograftError("the check found nothing that is worth a look")
        return MadeSheet("findings.tsv", findings.columns, findings.rows())

    def live_options(self, item: Item, state: ReviewState) -> list[Option]:
        """Of two duplicates, either can be kept."""
        options, subject = super().live_options(item, state), item.subject
        if subject.status != DUPLICATE:
            return options
        own = (o for o in options if is_own(o.id, state.scope.prefixes))
        return [
            *options,
            *(Option(subject.id, subject.text, child_id=o.id, child_label=o.label) for o in own),
        ]

    def subject_term(self, item: Item, state: ReviewState) -> tuple[Ontology, str]:
        return state.ontology, item.subject.id

    def search(self, item: Item, query: str, state: ReviewState) -> list[Hit]:
        return [hit for hit in super().search(item, query, state) if hit.id != item.subject.id]

    def refuse_clashes(self, items: Sequence[Item], state: ReviewState) -> None:
        accepted = {
            other.id: other
            for other in state.judged()
            if other.kind == self.kind.name and decision_status(other, state).state == "accepted"
        }
        accepted |= {item.id: item for item in items}
        Decisions(state.scope, [self.kind], list(accepted.values())).to_changes()
