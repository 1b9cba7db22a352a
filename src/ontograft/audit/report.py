"""The tables of an audit, which the terminal, Markdown, LaTeX and HTML all show, and its page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ontograft.audit.scoring import ACCURACY, HARD_ACCURACY, THRESHOLD, TripletEvaluation
from ontograft.audit.triplets.records import HARD_SCORE
from ontograft.ranking.intervals import Interval
from ontograft.reports.plots import bar_plot, histogram
from ontograft.reports.rendering import write_html
from ontograft.reports.typeset import format_cell
from ontograft.runtime.files import FilePath

Evaluations = Sequence[TripletEvaluation]

_SUMMARY = "Triplet accuracy"
_PAIR_HEADINGS = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC-AUC",
    "avg_precision": "average precision",
}
_BREAKDOWN_HEADINGS = {
    "fact_kind": "kind of fact",
    "perturbation": "perturbation",
    "negative_status": "status of the negative",
    "source": "ontology",
}
_FACT_KINDS = {"some": "some restriction", "all": "all restriction"}
_MIN_FACTS_FOR_AN_INTERVAL = 5
_CHANCE = 0.5
_ERRORS_SHOWN = 10
_HISTOGRAM_WIDTH = 470


class Section(NamedTuple):
    """A table, with its title and a note that explains it."""

    title: str
    note: str
    columns: list[str]
    rows: list[list[object]]

    @property
    def narrow_rows(self) -> list[list[object]]:
        """For a terminal or paper, where only the summary has room for intervals."""
        if self.title == _SUMMARY:
            return self.rows
        return [[c.value if isinstance(c, Interval) else c for c in row] for row in self.rows]


def summary_section(
    encoders: Evaluations, shortcuts: Evaluations, split: str, notes: Sequence[str]
) -> Section:
    triplets, facts = shortcuts[0].triplets, set(shortcuts[0].facts)
    hard = sum(triplet.hard_negative for triplet in triplets)
    note = (
        f"How often the anchor is nearer the positive than the negative, in {len(triplets):,}"
        f" triplets of {len(facts):,} facts from the {split} split. Of those, {hard:,} have a"
        f" hard negative, with a token-set ratio of {HARD_SCORE} or more. Intervals are 95%, by"
        " bootstrap over facts. A shortcut whose accuracy on all triplets is far from 0.5 shows a"
        " flaw in the set. On hard negatives a low score is normal, since those are chosen for"
        " sharing the anchor's words."
    )
    columns = ["model", "accuracy", "hard negatives", "MRR"]
    if len(encoders) > 1:
        columns.append("gain on the first")
    rows = []
    for label, own in _by_label(encoders, shortcuts).items():
        row = [label, own.intervals[ACCURACY], own.intervals.get(HARD_ACCURACY), own.scores["MRR"]]
        if len(encoders) > 1:
            row.append(own.gain(encoders[0]) if own in encoders[1:] else None)
        rows.append(row)
    return Section(_SUMMARY, " ".join([note, *notes]), columns, rows)


def failures_section(failures: Sequence[str]) -> Section:
    note = "The rest of the audit went on without these."
    return Section("Not scored", note, ["cause"], [[failure] for failure in failures])


def transfer_section(encoders: Evaluations, metrics: Sequence[str]) -> Section:
    note = (
        "Alignment and discovery take the nearest labels, as AVA does. The other jobs are scored"
        " whole. In brackets is the change from the first model."
    )
    rows: list[list[object]] = []
    for name in metrics:
        first, *others = (own.transfer.get(name) for own in encoders)
        set_name, metric = name.rsplit(".", 1)
        rows.append([set_name, metric, format_cell(first), *(_change(v, first) for v in others)])
    return Section("Transfer", note, ["set", "score", *_short_names(encoders)], rows)


def _change(value: float | None, first: float | None) -> str:
    if value is None or first is None:
        return format_cell(value)
    return f"{format_cell(value)} ({value - first:+.3f})"


def breakdown_sections(encoders: Evaluations, shortcuts: Evaluations) -> Iterator[Section]:
    note = "Triplet accuracy. The last column holds the shortcut that is farthest from chance."
    for column, parts in shortcuts[0].breakdown.items():
        rows: list[list[object]] = []
        for value, part in parts.items():
            intervals = [own.breakdown[column][value].intervals[ACCURACY] for own in encoders]
            has_enough_facts = len(part.per_item[ACCURACY]) >= _MIN_FACTS_FOR_AN_INTERVAL
            accuracies = intervals if has_enough_facts else [i.value for i in intervals]
            of_shortcuts = {s.name: s.breakdown[column][value].scores[ACCURACY] for s in shortcuts}
            name, accuracy = max(of_shortcuts.items(), key=lambda item: abs(item[1] - _CHANCE))
            label = _FACT_KINDS.get(value, value) if column == "fact_kind" else value
            rows.append([label, part.scores["triplets"], *accuracies, f"{accuracy:.3f} {name}"])
        heading = _BREAKDOWN_HEADINGS[column]
        columns = [heading, "triplets", *_short_names(encoders), "shortcut"]
        yield Section(f"By {heading}", note, columns, rows)


def pairs_section(encoders: Evaluations, shortcuts: Evaluations) -> Section:
    note = (
        "Each anchor with its positive, and with its negative, judged alone. The threshold gives"
        " the best accuracy on other facts than the ones scored."
    )
    rows: list[list[object]] = [
        [label, own.scores[THRESHOLD], *(own.intervals[metric] for metric in _PAIR_HEADINGS)]
        for label, own in _by_label(encoders, shortcuts).items()
    ]
    columns = ["model", "threshold", *_PAIR_HEADINGS.values()]
    return Section("Same meaning or not", note, columns, rows)


def write_page(
    sections: Sequence[Section],
    encoders: Evaluations,
    shortcuts: Evaluations,
    path: FilePath | None,
) -> None:
    """Write the sections as one HTML page, with plots and each encoder's worst errors."""
    labelled = _by_label(encoders, shortcuts)
    summary_plot = bar_plot(
        {label: own.intervals[ACCURACY] for label, own in labelled.items()},
        "Accuracy",
        limits=(0, 1),
        mark=_CHANCE,
        muted=[label for label, own in labelled.items() if own.is_shortcut],
    )
    details = [(own.name, list(_plots(own)), own.errors[:_ERRORS_SHOWN]) for own in encoders]
    write_html("audit.html", path, sections=sections, summary_plot=summary_plot, encoders=details)


def _plots(encoder: TripletEvaluation) -> Iterator[str]:
    positive, negative = encoder.similarities.T
    sides = {"positive": positive, "negative": negative}
    yield histogram(sides, "Similarity to the anchor", "cosine", width=_HISTOGRAM_WIDTH)
    title = "The positive's lead, which should be above 0"
    yield histogram({"gap": positive - negative}, title, "cosine", width=_HISTOGRAM_WIDTH)
    if parts := encoder.breakdown.get("perturbation"):
        bars = {name: part.intervals[ACCURACY] for name, part in parts.items()}
        yield bar_plot(bars, "Accuracy by perturbation", limits=(0, 1), mark=_CHANCE)


def _by_label(encoders: Evaluations, shortcuts: Evaluations) -> dict[str, TripletEvaluation]:
    """The encoders and then the shortcuts, by what the tables call them."""
    labelled = dict(zip(_short_names(encoders), encoders, strict=True))
    return labelled | {f"shortcut: {shortcut.name}": shortcut for shortcut in shortcuts}


def _short_names(encoders: Evaluations) -> list[str]:
    """The last parts of the models' ids or paths, if those tell them apart."""
    short = [own.name.rstrip("/").rpartition("/")[2] for own in encoders]
    return short if len(set(short)) == len(short) else [own.name for own in encoders]
