import time
from dataclasses import replace

import pytest

from ontograft import Encoder, Ontology, example
from ontograft.core.status import decision_status
from ontograft.decisions import Option, Store
from ontograft.errors import OntograftError
from ontograft.review import ReviewSession, Workbench
from ontograft.review.exports import StoredDecisions
from ontograft.review.intake import BatchRequest
from ontograft.review.preview import UploadChoice
from ontograft.review.session import Answer
from ontograft.review.uploads import Upload

PLACED = """\
query_id,query_label,status,parent_id,parent_label,child_id,child_label,confidence,accept
new:1,dumpling,new,EX:0000281,prepared dish,,,0.8,
new:1,dumpling,new,EX:0000281,prepared dish,EX:0000282,soup,0.1,
new:2,gyoza,new,new:1,dumpling,,,0.9,
new:2,gyoza,new,EX:0000258,sauce,,,0.05,
new:3,pomelo,new,EX:0000004,citrus fruit,,,0.95,
new:4,cheddar,exists,EX:0000160,hard cheese,,,0.99,
new:5,green sauce,new,EX:0000258,sauce,EX:0000265,pesto,0.97,
"""


class Curator:
    """Works a session as the page does, and names items by their text."""

    def __init__(self, ontology, encoder, store, **options):
        self.session = ReviewSession(Workbench(ontology, encoder, **options), store)

    @property
    def state(self):
        with self.session.current():
            return self.session.state

    def upload(self, content, job="open", name="sheet.csv", columns=None, **options):
        data = content if isinstance(content, bytes) else content.encode()
        sheet = Upload.checked(name, data)
        return self.wait(
            self.session.submit(
                BatchRequest(job, "curator", sheet, UploadChoice(columns=columns), **options)
            )
        )

    def wait(self, task):
        while task.state in ("waiting", "running"):
            time.sleep(0.002)
        if task.error:
            raise OntograftError(task.error)
        return task.batch

    def item(self, text):
        return [item for item in self.state.items.values() if item.subject.text == text][-1]

    def options(self, text):
        return self.session.suggestions([self.item(text)])[0]

    def labels(self, text):
        return [option.label for option in self.options(text)]

    def say(self, text, verdict, **parts):
        item = self.item(text)
        self.session.decide([Answer(item.id, item.version, verdict, **parts)], "curator")

    def accept(self, text, *choices, rejected=()):
        """A choice is a place in the list, a term's label, or an option."""

        def option(choice):
            if isinstance(choice, str):
                return Option(self.state.ontology.find(choice).id)
            return self.options(text)[choice] if isinstance(choice, int) else choice

        accepted = tuple(map(option, choices or [0]))
        self.say(text, "accepted", accepted=accepted, rejected=tuple(map(option, rejected)))

    def reject(self, text):
        self.say(text, "rejected", rejected=tuple(self.options(text)))

    def status(self, text):
        return decision_status(self.item(text), self.state)

    def export(self, format, batch=None):
        return self.stored(batch).download(format, "EX:0001000-EX:0001999").data.decode()

    def stored(self, batch=None):
        return StoredDecisions(self.state, self.session.store, batch)

    def changes(self, batch=None, new_ids=None):
        return self.stored(batch).for_format("kgcl").to_changes(new_ids=new_ids, require_ids=False)


@pytest.fixture(scope="session")
def food():
    return Ontology.load(example.ONTOLOGY)


@pytest.fixture(scope="session")
def shop(food):
    def moved(id):
        return id.replace("EX:", "SHOP:")

    terms = food.terms.values()
    return Ontology(replace(t, id=moved(t.id), parents=tuple(map(moved, t.parents))) for t in terms)


@pytest.fixture(scope="session")
def encoder():
    return Encoder()


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "decisions.sqlite", create=True) as store:
        yield store


@pytest.fixture
def start(food, encoder, store):
    """Starts a server's session again, perhaps on another release."""
    return lambda ontology=food, model=encoder, **more: Curator(ontology, model, store, **more)


@pytest.fixture
def curator(start, shop):
    return start(target=shop)


@pytest.fixture
def placed():
    return PLACED


@pytest.fixture
def placing(curator):
    curator.upload(PLACED)
    return curator
