"""HermiT, a complete OWL reasoner, judges the facts that the records name."""

import re
import shutil
import types
from random import Random

import owlready2 as owl
import pytest

from ontograft import Ontology, make_triplets

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")
FACT = re.compile(r"(\S+) (not-)?(\w+)(?: (\S+) and some)?(?:\((\S+)\))? (\S+)")


class Judge:
    """Each question is a new class, which HermiT finds to be empty or not, all in one run."""

    def __init__(self, world):
        self.world, self.probes, self.checks = world, {}, []
        self.home = world.get_ontology("http://example.org/probes#")
        with self.home:
            self.fresh = types.new_class("Fresh", (owl.Thing,))

    def probe(self, *parts):
        key = repr(parts)
        if key not in self.probes:
            with self.home:
                self.probes[key] = types.new_class(f"probe{len(self.probes)}", (owl.Thing,))
                self.probes[key].is_a.extend(parts)
        return self.probes[key]

    def inclusions(self, fact, ontology):
        """The axiom, whether denied or not, as pairs of a class and its superclass."""
        x, _, relation, genus, p, y = FACT.fullmatch(fact).groups()
        x, genus, p, y = (id and self.world[ontology.iri(id)] for id in (x, genus, p, y))
        match relation:
            case "subClassOf":
                return [(x, y)]
            case "disjointWith":
                return [(x, owl.Not(y))]
            case "equivalentTo":
                return [(x, y), (y, x)]
            case "definedAs":
                return [(x, genus & p.some(y)), (genus & p.some(y), x)]
            case "some":
                return [(x, p.some(y))]
            case "all":
                return [(x, p.only(y))]
            case "domain":
                return [(x.some(owl.Thing), y)]
            case "range":
                return [(owl.Inverse(x, simplify=False).some(owl.Thing), y)]
        role = y if relation == "subPropertyOf" else owl.Inverse(y, simplify=False)
        return [(x.some(self.fresh), role.some(self.fresh))]

    def ask(self, triplet, ontology):
        def counterexamples(fact):
            return [self.probe(a, owl.Not(b)) for a, b in self.inclusions(fact, ontology)]

        self.checks.append(("the anchor follows", triplet, counterexamples(triplet.fact), True))
        below, above = self.inclusions(triplet.negative_fact, ontology)[0]
        if " not-" in triplet.negative_fact:
            assert triplet.negative_fact.replace(" not-", " ") == triplet.fact
            self.checks.append(("the subject is empty", triplet, [self.probe(below)], False))
            return
        follows = counterexamples(triplet.negative_fact)
        self.checks.append(("the negative follows", triplet, follows, False))
        if triplet.negative_status == "contradicted":
            self.checks.append(("it is contradicted", triplet, [self.probe(below, above)], True))

    def faults(self):
        owl.sync_reasoner_hermit(self.world, debug=0)
        empty = set(self.world.inconsistent_classes())
        return {
            (claim, expected, triplet.source, triplet.fact, triplet.negative_fact)
            for claim, triplet, probes, expected in self.checks
            if empty.issuperset(probes) != expected
        }


def judged(paths, **options):
    world = owl.World()
    for path in paths:
        assert "imports" not in path.read_text(encoding="utf-8")  # Nothing may be fetched.
        with path.open("rb") as stream:
            world.get_ontology(path.as_uri()).load(fileobj=stream)
    judge, triplets = Judge(world), []
    for path in paths:
        ontology = Ontology.load(path)
        for split in make_triplets(ontology, **options).splits.values():
            for triplet in split:
                judge.ask(triplet, ontology)
            triplets += split
    return judge.faults(), triplets


def generate(path, seed):
    """A random ontology with every kind of fact, and with axioms that the reader cannot hold."""
    random = Random(seed)
    pick = random.choice
    ontology = owl.World().get_ontology(f"http://example.org/random{seed}#")
    with ontology:
        classes = [types.new_class(f"C{n}", (owl.Thing,)) for n in range(18)]
        roles = [types.new_class(f"p{n}", (owl.ObjectProperty,)) for n in range(8)]
        for entity in (*classes, *roles):
            entity.label = ["".join(pick("bdfgkmprt") + pick("aiou") for _ in range(4))]
        for n, one in enumerate(classes[3:], 3):
            one.is_a.append(pick(classes[:n]))
        for n in (2, 3, 5):
            roles[n].is_a.append(pick(roles[:n]))
        roles[4].inverse_property = pick(roles[:4])
        roles[0].is_a.append(owl.TransitiveProperty)
        roles[6].is_a.append(owl.FunctionalProperty)
        roles[7].is_a.append(owl.SymmetricProperty)
        for _ in range(2):
            pick(roles).domain.append(pick(classes[:6]))
            pick(roles).range.append(pick(classes[:6]))
            pick(classes).is_a.append(pick(roles).only(pick(classes)))
            genus, defined = sorted(random.sample(range(18), 2))
            classes[defined].equivalent_to.append(classes[genus] & pick(roles).some(pick(classes)))
        for _ in range(7):
            pick(classes[3:]).is_a.append(pick(roles).some(pick(classes)))
        owl.AllDisjoint(random.sample(classes[3:], 3))
        a, b, c, d = random.sample(classes[6:], 4)
        a.is_a.append(pick(roles).some(pick(classes) & pick(roles).some(pick(classes))))
        b.is_a.append(pick(roles).only(c | d))
        c.equivalent_to.append(pick([d, a | b]))
    ontology.save(str(path))
    return path


def test_on_pizza_every_anchor_follows_and_no_negative_does(shared_data):
    faults, triplets = judged([shared_data / "ontologies" / "pizza.owl"])
    assert len(triplets) > 500
    assert faults == set()


def test_on_generated_ontologies_every_anchor_follows_and_no_negative_does(tmp_path):
    paths = [generate(tmp_path / f"{seed}.owl", seed) for seed in range(6)]
    # This style drops nothing for balance, so more negatives are judged.
    faults, triplets = judged(paths, style="ava", per_fact=6)
    assert len({t.fact_kind for t in triplets}) == 9
    assert len({t.perturbation for t in triplets}) >= 7
    assert faults == set()
