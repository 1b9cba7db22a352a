"""One SQLite file of batches, items and decisions. What a call returns from is on the disk."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields, replace
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, Self

from ontograft.decisions.records import (
    Batch,
    Decision,
    GivenId,
    Item,
    Option,
    Subject,
    TermProposal,
)
from ontograft.errors import DecisionError, InputError, OntograftError
from ontograft.runtime.files import FilePath, read_opening

FORMAT_VERSION = 4
_OLDEST_VERSION = 2
# create.sql makes a new file, and from-N.sql leads from version N to the next.
_SCHEMA = Path(__file__).with_name("schema")
_APPLICATION_ID = 0x4F474446
_BATCH = "kind, name, job, column_name, model, relation, time, id, title, sheet_name"
_DECISION = "verdict, reviewer, time, model, ontology, accepted, rejected, comment, bulk, parts"
_AMONG = "IN (SELECT value FROM json_each(?))"
_GIVEN_ID = "id, source, placeholder, label, definition, parents"
# In the log, in place of a verdict: these options are wrong, and the others are undecided.
_RULED_OUT = "ruled out"
_STORED_FIELDS = {
    record: [field.name for field in fields(record) if field.compare]
    for record in (Subject, Option, TermProposal)
}
_APPLICATION_ID_BYTES = slice(68, 72)  # Where SQLite's header holds it.


class ConflictError(OntograftError):
    """An item has changed since the curator saw it. `item` is how it stands now."""

    def __init__(self, item: Item) -> None:
        last, name = item.decision, f"“{item.subject.text[:80]}”"
        what = f"{last.reviewer} {last.verdict} {name}" if last else f"{name} was reopened"
        super().__init__(f"Meanwhile, {what}. Your decision was not saved")
        self.item = item


class UndoneDecision(NamedTuple):
    """A decision that was taken back, and its item as it stands now."""

    item: Item
    decision: Decision
    has_later_verdict: bool


def default_store(ontology_file: FilePath) -> Path:
    """Where decisions are kept unless the user names a file: in the current folder.

    >>> default_store("releases/food.obo.gz").name
    'food.decisions.sqlite'
    """
    return Path(f"{Path(ontology_file).name.partition('.')[0]}.decisions.sqlite")


class Store:
    """The decisions in a file, which threads and processes may share.

    It keeps SQLite's rollback journal and no write-ahead log, so that the one file is complete.
    A file of an older format is upgraded when it is opened.

    Args:
        path: The SQLite file.
        create: Make it if it is missing or empty.

    Raises:
        InputError: It is missing, is no file of decisions, or is of a later version.

    Example:
        >>> with Store(":memory:", create=True) as store:
        ...     store.batches()
        []
    """

    def __init__(self, path: FilePath, *, create: bool = False) -> None:
        self.path, self._lock = Path(path), RLock()
        if not create and not self.path.exists():
            raise InputError(path, "No such file or directory")
        with self._reported():
            self._db = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
        try:
            self._open(create)
        except OntograftError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, once any call that is at work has ended."""
        with self._lock:
            self._db.close()

    def batches(self, *, removed: bool = False) -> list[Batch]:
        """The batches, or else those that were removed; the oldest first."""
        with self._transaction():
            select = f"SELECT {_BATCH}, renamed FROM batches WHERE removed = ?"
            rows = self._db.execute(select, [removed])
            return [replace(Batch(*row[:-1]), renamed=json.loads(row[-1])) for row in rows]

    def sheet(self, batch: int) -> bytes:
        """A batch's file, as it came."""
        with self._transaction():
            row = self._db.execute("SELECT sheet FROM batches WHERE id = ?", [batch]).fetchone()
        return row[0]

    def items(self, batch: int) -> list[Item]:
        """A batch's items, each with its latest verdict that was not undone."""
        with self._transaction():
            return self._items("batch = ?", batch)

    def add(self, batch: Batch, sheet: bytes, items: Sequence[Item]) -> Batch:
        """Save a batch, whole or not at all, with any decisions that its items come with."""
        with self._transaction("IMMEDIATE"):
            insert = (
                f"INSERT INTO batches ({_BATCH}, renamed, sheet) VALUES ({', '.join('?' * 12)})"
            )
            *values, renamed = astuple(replace(batch, id=None))  # type: ignore[arg-type]
            id = self._db.execute(insert, [*values, _json(renamed), sheet]).lastrowid or 0
            step = self._next_step()
            for item in items:
                number = self._insert(id, item)
                for decision in filter(None, (item.decision, *item.comments)):
                    self._log(number, decision, step)
                if item.ruled_out:
                    ruling = Decision("rejected", "", batch.time, batch.model, "")
                    self._log(number, replace(ruling, rejected=item.ruled_out), step, _RULED_OUT)
            self._db.execute("UPDATE decisions SET from_sheet = 1 WHERE step = ?", [step])
        return replace(batch, id=id)

    def add_item(self, batch: int, item: Item) -> Item:
        """Save one more undecided item in a batch."""
        with self._transaction("IMMEDIATE"):
            [saved] = self._items("items.id = ?", self._insert(batch, item))
            return saved

    def rewrite(self, ids: Iterable[int], change: Callable[[Item], Item]) -> None:
        """Change some items and every decision that was ever made on them, as a new id requires."""
        with self._transaction("IMMEDIATE"):
            for item in self._items(f"items.id {_AMONG}", json.dumps(list(ids)), as_stored=True):
                select = f"SELECT id, {_DECISION} FROM decisions WHERE item = ?"
                for number, *row in self._db.execute(select, [item.id]).fetchall():
                    if decision := change(replace(item, decision=_decision(*row))).decision:
                        values = map(_json, (decision.accepted, decision.rejected, decision.parts))
                        update = "UPDATE decisions SET accepted = ?, rejected = ?, parts = ?"
                        self._db.execute(f"{update} WHERE id = ?", [*values, number])
                new = change(item)
                self._db.execute(
                    "UPDATE items SET subject = ?, options = ?, version = version + 1 WHERE id = ?",
                    [_json(new.subject), _json(new.options), item.id],
                )

    def revise(self, items: Iterable[Item]) -> None:
        """Save new suggestions, but not for an item whose verdict has changed since it was read."""
        update = "UPDATE items SET subject = ?, options = ?, model = ? WHERE id = ? AND version = ?"
        rows = ((_json(i.subject), _json(i.options), i.model, i.id, i.version) for i in items)
        with self._transaction("IMMEDIATE"):
            self._db.executemany(update, rows)

    def remove(self, batch: int) -> None:
        """Hide a batch until it is restored, unless it holds a decision or a comment."""
        with self._transaction("IMMEDIATE"):
            standing = self._db.execute(
                "SELECT 1 FROM decisions JOIN items ON items.id = item "
                "WHERE batch = ? AND NOT undone AND verdict NOT IN ('skipped', ?)",
                [batch, _RULED_OUT],
            )
            if standing.fetchall():
                raise DecisionError("this batch holds decisions or comments, so it is kept")
            self._db.execute("UPDATE batches SET removed = 1 WHERE id = ?", [batch])

    def restore(self, batch: int) -> None:
        """Bring a removed batch back."""
        with self._transaction("IMMEDIATE"):
            self._db.execute("UPDATE batches SET removed = 0 WHERE id = ?", [batch])

    def record(self, decisions: Iterable[tuple[int, int, Decision]]) -> list[Item]:
        """Save decisions as one step, each with an item's id and the version that was seen."""
        with self._transaction("IMMEDIATE"):
            step, ids = self._next_step(), []
            for id, version, decision in decisions:
                is_verdict = decision.verdict != "comment"
                raised = "UPDATE items SET version = version + 1 WHERE id = ? AND version = ?"
                if is_verdict and not self._db.execute(raised, [id, version]).rowcount:
                    for item in self._items("items.id = ?", id):  # None, if it was removed.
                        raise ConflictError(item)
                self._log(id, decision, step)
                ids.append(id)
            return self._items(f"items.id {_AMONG}", json.dumps(ids))

    def undo(self, batch: int, reviewer: str) -> list[UndoneDecision]:
        """Take back a reviewer's last step in a batch. What others decided since then stands."""
        with self._transaction("IMMEDIATE"):
            steps = self._db.execute(
                "SELECT step FROM decisions JOIN items ON items.id = item "
                "WHERE batch = ? AND reviewer = ? AND NOT undone AND NOT from_sheet "
                "ORDER BY step DESC LIMIT 1",
                [batch, reviewer],
            ).fetchall()
            if not steps:
                return []
            step = steps[0][0]
            select = f"SELECT item, {_DECISION} FROM decisions WHERE step = ?"
            undone = {id: _decision(*row) for id, *row in self._db.execute(select, [step])}
            self._db.execute("UPDATE decisions SET undone = 1 WHERE step = ?", [step])
            # Taking back a comment, or a verdict that another has replaced, changes no verdict.
            self._db.execute(
                "UPDATE items SET version = version + 1 WHERE id IN "
                "(SELECT item FROM decisions WHERE step = :step AND verdict != 'comment') "
                "AND NOT EXISTS (SELECT 1 FROM decisions WHERE item = items.id "
                "AND step > :step AND verdict != 'comment' AND NOT undone)",
                {"step": step},
            )
            items = self._items(f"items.id {_AMONG}", json.dumps(list(undone)))
            return [UndoneDecision(item, undone[item.id], item.step > step) for item in items]

    def given_ids(self) -> list[GivenId]:
        """The ids that exports gave, the oldest first."""
        with self._transaction():
            return self._given_ids()

    def ids_given_nearby(self) -> list[GivenId]:
        """The `given_ids` of the other stores in this one's folder that are named *.sqlite.

        One range may serve several: the next release's file has another name, and so has its store.
        """
        found = []
        for path in sorted(self.path.parent.glob("*.sqlite")):
            # Closing a second handle on this store's own file would release SQLite's lock on it.
            if not path.is_file() or path.samefile(self.path):
                continue
            header = read_opening(path, _APPLICATION_ID_BYTES.stop)
            if int.from_bytes(header[_APPLICATION_ID_BYTES]) == _APPLICATION_ID:
                with Store(path) as other:
                    found += [replace(g, source=g.source or path.name) for g in other.given_ids()]
        return found

    @contextmanager
    def giving_ids(self) -> Iterator[list[GivenId]]:
        """The `given_ids`, which nobody else can change meanwhile. Additions are saved."""
        with self._transaction("IMMEDIATE"):
            given = self._given_ids()
            before = set(given)
            yield given
            self._db.executemany(
                f"INSERT INTO given_ids ({_GIVEN_ID}) VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (g.id, g.source, g.placeholder, g.label, g.definition, _json(g.parents))
                    for g in given
                    if g not in before
                ),
            )

    def outside_version(self) -> int:
        """A number that changes whenever another program has written to the file."""
        with self._lock, self._reported():
            return self._db.execute("PRAGMA data_version").fetchone()[0]

    def _open(self, create: bool) -> None:
        with self._reported():
            self._db.execute("PRAGMA foreign_keys = ON")
            self._db.execute("PRAGMA synchronous = EXTRA")
        with self._transaction():
            if self._version(create) == FORMAT_VERSION:
                return
        with self._transaction("IMMEDIATE"):
            # Another program may have been quicker, so the version is read again.
            version = self._version(create)
            upgrades = [f"from-{old}.sql" for old in range(version, FORMAT_VERSION)]
            for script in upgrades if version else ["create.sql"]:
                for statement in (_SCHEMA / script).read_text().split(";"):
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _version(self, create: bool) -> int:
        if create and not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            return 0
        application, version = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if application != _APPLICATION_ID:
            raise InputError(self.path, "not a file of decisions from `ontograft serve`")
        if version > FORMAT_VERSION:
            raise InputError(self.path, f"its format is version {version}; upgrade ontograft")
        if version < _OLDEST_VERSION:
            raise InputError(self.path, f"its format is version {version}, which no release wrote")
        return version

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(self.path, f"cannot keep decisions here: {error}") from error

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        with self._lock, self._reported(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield

    def _given_ids(self) -> list[GivenId]:
        rows = self._db.execute(f"SELECT {_GIVEN_ID} FROM given_ids ORDER BY rowid")
        return [
            GivenId(id, source, placeholder, label, definition, tuple(json.loads(parents)))
            for id, source, placeholder, label, definition, parents in rows
        ]

    def _insert(self, batch: int, item: Item) -> int:
        insert = "INSERT INTO items (batch, subject, options, sheet_rows) VALUES (?, ?, ?, ?)"
        values = map(_json, (item.subject, item.options, item.rows))
        return self._db.execute(insert, [batch, *values]).lastrowid or 0

    def _next_step(self) -> int:
        return self._db.execute("SELECT coalesce(max(step), 0) + 1 FROM decisions").fetchone()[0]

    def _log(self, item: int, decision: Decision, step: int, verdict: str = "") -> None:
        signature = decision.reviewer, decision.time, decision.model, decision.ontology
        options = _json(decision.accepted), _json(decision.rejected)
        values = (
            verdict or decision.verdict,
            *signature,
            *options,
            decision.comment,
            decision.bulk,
            _json(decision.parts),
        )
        self._db.execute(
            f"INSERT INTO decisions (item, step, {_DECISION}) VALUES ({', '.join('?' * 12)})",
            [item, step, *values],
        )

    def _items(self, where: str, value: object, *, as_stored: bool = False) -> list[Item]:
        """Unless `as_stored`, a subject's proposals are marked as its verdict has them."""
        verdicts: dict[int, Decision] = {}
        steps: dict[int, int] = {}
        comments: dict[int, list[Decision]] = defaultdict(list)
        ruled_out: dict[int, tuple[Option, ...]] = {}
        for id, step, verdict, *row in self._db.execute(
            f"SELECT item, step, {_DECISION} FROM decisions "
            f"WHERE NOT undone AND item IN (SELECT id FROM items WHERE {where}) ORDER BY id",
            [value],
        ):
            decision = _decision(verdict, *row)
            if verdict == "comment":
                comments[id].append(decision)
            elif verdict == _RULED_OUT:
                ruled_out[id], steps[id] = decision.rejected, step
            else:
                verdicts[id], steps[id] = decision, step
        rows = self._db.execute(
            "SELECT subject, options, sheet_rows, items.id, batch, version, items.model, kind "
            f"FROM items JOIN batches ON batches.id = batch WHERE {where} ORDER BY items.id",
            [value],
        )
        return [
            Item(
                _with_parts(_subject(subject), None if as_stored else verdicts.get(id)),
                _options(options),
                rows=tuple(json.loads(sheet_rows)),
                id=id,
                batch=batch,
                version=version,
                decision=verdicts.get(id),
                step=steps.get(id, 0),
                comments=tuple(comments.get(id, ())),
                model=model,
                kind=kind,
                ruled_out=ruled_out.get(id, ()),
            )
            for subject, options, sheet_rows, id, batch, version, model, kind in rows
        ]


def _json(value: object) -> str:
    return json.dumps(value, default=_filled_fields, ensure_ascii=False, separators=(",", ":"))


def _filled_fields(record: Subject | Option | TermProposal) -> dict[str, object]:
    """The stored fields of a record, less the empty ones, which its class supplies again."""
    values = ((name, getattr(record, name)) for name in _STORED_FIELDS[type(record)])
    return {name: value for name, value in values if value not in ("", (), None) or name == "text"}


def _subject(text: str) -> Subject:
    values = json.loads(text)
    values["synonyms"] = tuple(values.get("synonyms", ()))
    values["request"] = tuple(map(tuple, values.get("request", ())))
    values["proposals"] = tuple(TermProposal(**fields) for fields in values.get("proposals", ()))
    return Subject(**values)


def _with_parts(subject: Subject, decision: Decision | None) -> Subject:
    if not decision or (parts := decision.parts) is None:
        return subject
    proposals = (replace(each, accepted=each.key in parts) for each in subject.proposals)
    return replace(subject, proposals=tuple(proposals))


def _options(text: str) -> tuple[Option, ...]:
    return tuple(Option(**values) for values in json.loads(text))


def _decision(*row: Any) -> Decision:
    verdict, reviewer, time, model, ontology, accepted, rejected, comment, bulk, parts = row
    options = _options(accepted), _options(rejected)
    keys = json.loads(parts)
    signature = verdict, reviewer, time, model, ontology
    return Decision(
        *signature, *options, comment, bool(bulk), keys if keys is None else tuple(keys)
    )
