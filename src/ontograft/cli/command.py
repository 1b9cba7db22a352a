"""What every command shares: option groups, flags in messages, and readable views.

Typer reads a command's options from its signature, so a group is expanded by rewriting that.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from inspect import Parameter, isclass, signature
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperOption

from ontograft.errors import options_spelt

Command = Callable[..., Any]

# The Python keywords whose flag is not the keyword with hyphens.
_FLAGS = {
    "k": "-k",
    "output": "-o",
    "columns": "--column",
    "prefixes": "--prefix",
    "allow_hosts": "--allow-host",
    "hosts": "--allow-host",
    "taxonomy_columns": "--taxonomy-column",
    "per_second": "--rate",
    "llm": "--llm-url",
    "llm.max_tokens": "--llm-max-tokens",
}


class OptionGroup:
    """The base of a dataclass whose fields are options.

    A command with a parameter of that type gets those options, but for any that it declares itself.
    """


class CommandGroup(Typer):
    """Commands that may take option groups, name flags in messages and refuse a repeated option."""

    def command(self, name: str | None = None, **settings: Any) -> Command:
        register = super().command(name, cls=_StrictCommand, **settings)

        def decorator(function: Command) -> Command:
            register(_with_groups_expanded(function))
            return function

        return decorator


class _StrictCommand(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        with options_spelt(as_flag):
            return super().invoke(ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left alone, the parser keeps the last value and drops the others without a word."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and count > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{' / '.join(option.opts)} takes one value, but is given {count} times.")
        return super().parse_args(ctx, args)


def as_flag(keyword: str) -> str:
    """The command's name for a Python keyword."""
    return _FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")


def _with_groups_expanded(function: Command) -> Command:
    """The function as Typer should see it, with each group's fields in place of the group."""
    declared = signature(function).parameters
    group_types = {
        name: parameter.annotation
        for name, parameter in declared.items()
        if isclass(parameter.annotation) and issubclass(parameter.annotation, OptionGroup)
    }
    own = declared.keys() - group_types.keys()
    group_fields = {
        name: [
            field for field in signature(group_type).parameters.values() if field.name not in own
        ]
        for name, group_type in group_types.items()
    }

    @wraps(function)
    def expanded(**arguments: Any) -> Any:
        groups = {
            name: group_types[name](**{field.name: arguments.pop(field.name) for field in fields})
            for name, fields in group_fields.items()
        }
        return function(**arguments, **groups)

    parameters = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name in declared
        for parameter in group_fields.get(name, [declared[name]])
    ]
    vars(expanded)["__signature__"] = signature(function).replace(parameters=parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def show_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], only: Sequence[str] = ()
) -> None:
    """Print rows as a table; `only` picks some of the columns."""
    from rich.console import Console
    from rich.table import Column, Table

    shown = [columns.index(name) for name in only] or range(len(columns))
    table = Table(*(Column(columns[n].replace("_", " "), overflow="fold") for n in shown), box=None)
    for row in rows:
        table.add_row(*(printable(str(row[n])) for n in shown))
    Console(markup=False, emoji=False, highlight=False).print(table)
