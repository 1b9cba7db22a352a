"""No regular expression of the package takes more than linear time.

The patterns are read from the source, so a new one is tested as soon as it is written. Each gets
texts that it nearly matches, with one piece repeated. The slowest are tried again at a length where
linear time is hundredths of a second, and quadratic time is from many seconds to hours.
`PATTERN_TEXTS=10000` searches longer.

The usual cures are a possessive repeat (`\\s++`), and a look-behind that lets a search enter a run
only at its start (`(?<!\\s)\\s++`).
"""

import ast
import os
import random
import re
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from re import _compiler, _parser

import pytest

import ontograft
from ontograft.errors import MissingExtraError
from ontograft.grounding import dictionary

SHORT, LONG = 2000, 300_000
CPU_SECONDS = 5
TEXTS, RETRIED = int(os.environ.get("PATTERN_TEXTS", 200)), 2

PACKAGE = Path(ontograft.__file__).parent
# The place of the flags among each function's arguments.
FLAGS_AT = {"compile": 1, "split": 3, "sub": 4, "subn": 4}
FLAGS_AT |= dict.fromkeys(["match", "fullmatch", "search", "findall", "finditer"], 2)
# Where a whole pattern is only known at run time: its values, given the module.
PASSED_IN = {
    "annotation.negation": lambda module: [
        each.pattern for language in ("en", "de", "ru") for each in module._patterns(language, True)
    ],
    "runtime.cache": lambda module: [pattern for _, pattern in module._KINDS.values()],
    "ontology.formats": lambda module: [
        each.opening for each in module.INPUT_FORMATS.values() if each.opening
    ],
    "ontology.document": lambda module: [
        module.JSON_TOKENS,
        module.OWL_TOKENS,
        module.TURTLE_TOKENS,
    ],
    "ontology.own_properties": lambda module: module._BY_NAME,
    "tables.formats": lambda module: module._NO_TABLES.values(),
    "text.forms": lambda module: [
        p for each in module.GRAMMARS.values() for p, _ in each.inflection
    ],
}
CHARACTERS = 'aAe1 \n_-.,:/"\\(\u00e9\u4e2d\0'


# Finding the patterns


class StandIn(str):
    """For a variable that is only known at run time, and for its attributes and items."""

    def __getattr__(self, _):
        return self

    __getitem__ = __getattr__


STAND_IN = StandIn("abcd")


@cache
def trees():
    return {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in sorted(PACKAGE.rglob("*.py"))
    }


def calls(tree):
    """Each call of a function of `re` that takes a pattern."""
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and ast.unparse(node.func.value) == "re"
        and node.func.attr in FLAGS_AT
    ]


def assignments(tree):
    """The expression that each variable is given."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            [target, *_], value = node.targets, node.value
            is_pairs = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            pairs = zip(target.elts, value.elts, strict=False) if is_pairs else [(target, value)]
            found |= {ast.unparse(name): expression for name, expression in pairs}
    return found


def evaluate(expression, module, assigned):
    """An expression's value. A local variable has that of its assignment, or is the stand-in."""
    scope = dict(vars(module))
    for name in {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}:
        if name not in scope and name not in scope["__builtins__"]:
            scope[name] = STAND_IN
            if name in assigned:
                others = {other: value for other, value in assigned.items() if other != name}
                with suppress(Exception):
                    scope[name] = evaluate(assigned[name], module, others)
    return eval(ast.unparse(expression), scope)


@cache
def uses():
    """By module and variable, the attributes that are asked of it; "" where it is handed on."""
    found = defaultdict(set)
    for name, tree in trees().items():
        homes = {
            alias.name: node.module.removeprefix("ontograft.")
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }
        for node in ast.walk(tree):
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load):
                    found[homes.get(child.id, name), child.id].add(getattr(node, "attr", ""))
    return found


def patterns(name):
    """A module's patterns, each with its line and the method that stands for how it is used."""
    tree = trees()[name]
    try:
        module = import_module(f"ontograft.{name}".removesuffix(".__init__"))
    except (ModuleNotFoundError, MissingExtraError) as error:
        pytest.skip(str(error))
    assigned = assignments(tree)
    variables = {expression: variable for variable, expression in assigned.items()}
    for call in calls(tree):
        function = call.func.attr
        given = [
            *call.args[FLAGS_AT[function] :],
            *(k.value for k in call.keywords if k.arg == "flags"),
        ]
        flags = evaluate(given[0], module, {}) if given else 0
        sources = [evaluate(call.args[0], module, assigned)]
        if isinstance(call.args[0], ast.Name) and sources == [STAND_IN]:
            assert name in PASSED_IN, f"list the patterns of line {call.lineno} in PASSED_IN"
            sources = PASSED_IN[name](module)
        methods = uses()[name, variables.get(call)] if function == "compile" else {function}
        methods = methods - {"pattern"} or {""}
        # Whatever is not tied to the start of the text may try each of its places.
        for method in methods if methods <= {"match", "fullmatch"} else ["findall"]:
            for source in sources:
                yield call.lineno, re.compile(source, flags), method


# Making texts from a pattern


class Sampler:
    """Random texts that a pattern matches, or nearly so, as lists of short pieces."""

    def __init__(self, pattern, chance):
        self.chance, self.is_bytes = chance, isinstance(pattern.pattern, bytes)
        source = pattern.pattern.decode("latin-1") if self.is_bytes else pattern.pattern
        self.tree = _parser.parse(source, pattern.flags)
        self.alphabet = sorted({*CHARACTERS, *source})
        self.members, self.groups = {}, {}

    def pieces(self, tree):
        return [piece for node in tree for piece in self.piece(node)]

    def piece(self, node):
        kind, value = node[0].name, node[1]
        if kind == "LITERAL":
            return [chr(value)]
        if kind in ("IN", "ANY", "NOT_LITERAL"):
            return [self.character(node)]
        if kind == "BRANCH":
            return self.pieces(self.chance.choice(value[1]))
        if kind.endswith("_REPEAT"):
            least, most, body = value
            count = min(least + self.chance.choice([0, 1, 1, 2]), most)
            return [piece for _ in range(count) for piece in self.pieces(body)]
        if kind == "SUBPATTERN":
            self.groups[value[0]] = self.pieces(value[3])
            return self.groups[value[0]]
        if kind == "ATOMIC_GROUP":
            return self.pieces(value)
        if kind == "GROUPREF":
            return self.groups.get(value, [])
        if kind in ("ASSERT", "ASSERT_NOT") and self.chance.random() < 0.5:
            return self.pieces(value[1])
        return []

    def character(self, node):
        """One of a class. A few are favoured, since a slow text is one that classes share."""
        if (key := repr(node)) not in self.members:
            alone = _compiler.compile(_parser.SubPattern(self.tree.state, [node]))
            ranges = (
                [v for kind, v in node[1] if kind.name == "RANGE"] if node[0].name == "IN" else []
            )
            own = [*self.alphabet, *(chr(first) for first, _ in ranges)]
            self.members[key] = list(filter(alone.fullmatch, own)) or [""]
        favoured = [each for each in self.favourites if each in self.members[key]]
        return favoured[0] if favoured else self.chance.choice(self.members[key])

    def recipe(self):
        """An opening, a piece to repeat, and an ending."""
        chance = self.chance
        self.favourites = chance.sample(CHARACTERS, chance.choice([0, 3, len(CHARACTERS)]))
        sample = self.pieces(self.tree) or ["a"]
        start = chance.choice([0, *[chance.randrange(len(sample))] * 2])
        end = chance.choice([start + 1, start + 2, *[chance.randint(start + 1, len(sample))] * 2])
        ending = chance.choice(["", "\0", "a", "\n\0", "\0" + "".join(sample[end:])])
        opening = chance.choice(["", "", "", "a"]) + "".join(sample[:start])
        return opening, "".join(sample[start:end]) or "a", ending

    def text(self, recipe, length):
        opening, piece, ending = recipe
        text = opening + piece * (length // len(piece)) + ending
        return text.encode("latin-1", "replace") if self.is_bytes else text


# Timing them


def slow_recipe(pattern, method, limit):
    """The recipe of a text on which a pattern runs out of time within `limit()`, if any."""
    sampler, run, costs = Sampler(pattern, random.Random(0)), getattr(pattern, method), {}
    try:
        for recipe in dict.fromkeys(sampler.recipe() for _ in range(TEXTS)):
            text = sampler.text(recipe, SHORT)
            with limit():
                start = time.thread_time()
                run(text)
                costs[recipe] = time.thread_time() - start
        for recipe in sorted(costs, key=costs.get)[-RETRIED:]:
            with limit():
                run(sampler.text(recipe, LONG))
    except TimeoutError:
        return recipe
    return None


@pytest.mark.parametrize("name", [name for name, tree in trees().items() if calls(tree)])
def test_patterns_take_linear_time(name, cpu_limit):
    slow = [
        f"line {line}: {pattern.pattern!r} on {recipe[0]!r} + {recipe[1]!r} * n + {recipe[2]!r}"
        for line, pattern, method in patterns(name)
        if (recipe := slow_recipe(pattern, method, lambda: cpu_limit(CPU_SECONDS)))
    ]
    assert not slow, "\n".join(slow)


@pytest.mark.parametrize(
    ("source", "method"),
    [
        (r"(?:(?:,| and| or) [\w -]{1,40}?)* is absent", "match"),
        (r"[^\S\n]*\n?[^\S\n]*", "fullmatch"),
        (r"\s+\([^()]*\)\Z", "findall"),
        (rb"<!--.*?-->", "findall"),
    ],
)
def test_slow_patterns_are_found(source, method, cpu_limit):
    assert slow_recipe(re.compile(source), method, lambda: cpu_limit(0.2))


def test_patterns_are_found_with_how_they_are_used():
    found = {(pattern, method) for _, pattern, method in patterns("grounding.dictionary")}
    assert {(dictionary._SUSPENDED, "findall"), (dictionary._PLAIN_GAP, "fullmatch")} <= found


def test_re_is_imported_only_by_its_own_name():
    """Or its calls would not be found."""
    for node in (node for tree in trees().values() for node in ast.walk(tree)):
        assert not (isinstance(node, ast.ImportFrom) and node.module in ("re", "regex"))
        assert not (isinstance(node, ast.alias) and node.name == "re" and node.asname)
