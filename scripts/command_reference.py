"""Print the manual's page of commands, from the same declarations as `--help`.

python scripts/command_reference.py > docs/reference/commands.md
"""

import sys
from collections import Counter
from inspect import signature
from typing import Literal, get_args, get_origin

import typer
from typer.core import TyperOption

from ontograft.cli.app import app

SHARED_BY = 4  # An option that this many commands have is described once.

OPENING = """\
# Commands

<!-- `make refresh-docs` writes this page. To change it, change the command's help. -->

This page lists every command with its options, as `ontograft COMMAND --help` does. An option that
many commands take is described once, under [shared options](#shared-options).
[What all commands share](../install.md#what-all-commands-share) covers output,
exit statuses and environment variables.
"""


def commands(group, prefix=""):
    """Each command, with the words that run it."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def spelling(parameter) -> str:
    """A parameter as it is typed, such as `-o, --output FILE`."""
    if not isinstance(parameter, TyperOption):
        return (parameter.metavar or parameter.name).upper().strip("[].")
    flags = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'VALUE'}"


def description(command, parameter) -> str:
    """A parameter's help, with its choices, its range and its default."""
    declared = signature(command.callback).parameters[parameter.name]
    value_type, settings = get_args(declared.annotation)
    sentences = [parameter.help or ""]
    if get_origin(value_type) is Literal:
        sentences.append(f"One of {', '.join(f'`{choice}`' for choice in get_args(value_type))}.")
    if settings.max is not None:
        sentences.append(f"From {settings.min} to {settings.max}.")
    default = parameter.default if parameter.show_default is True else parameter.show_default
    if default is not None and not isinstance(default, bool):
        sentences.append(f"Default: `{default}`.")
    if parameter.envvar:
        sentences.append(f"Also read from `{parameter.envvar}`.")
    if parameter.required and isinstance(parameter, TyperOption):
        sentences.append("Required.")
    return " ".join(sentences).strip()


def rows_of(command) -> dict:
    """The table row of each parameter."""
    return {p: f"| `{spelling(p)}` | {description(command, p)} |" for p in command.params}


def table(rows) -> str:
    return "\n".join(["| Name | Meaning |", "|---|---|", *rows])


def usage(name, command) -> str:
    words = [f"ontograft {name}"]
    for argument in (p for p in command.params if not isinstance(p, TyperOption)):
        word = spelling(argument) + ("..." if argument.nargs == -1 else "")
        words.append(word if argument.required else f"[{word}]")
    return " ".join([*words, "[OPTIONS]"])


def section(name, command, shared) -> str:
    rows = rows_of(command)
    parts = [f"## {name}", f"```text\n{usage(name, command)}\n```", command.help.strip()]
    if own := [row for row in rows.values() if row not in shared]:
        parts.append(table(own))
    if flags := [f"`{min(p.opts, key=len)}`" for p, row in rows.items() if row in shared]:
        parts.append(f"[Shared options](#shared-options): {', '.join(flags)}.")
    return "\n\n".join(parts)


def shared_rows(every_command) -> list[str]:
    """The rows of the shared options. Only a flag's commonest meaning is shared."""
    counts = Counter(
        (max(parameter.opts, key=len), row)
        for command in every_command
        for parameter, row in rows_of(command).items()
        if isinstance(parameter, TyperOption)
    )
    rows = {}
    for (flag, row), count in counts.most_common():
        if count >= SHARED_BY:
            rows.setdefault(flag, row)
    return [rows[flag] for flag in sorted(rows)]


def page() -> str:
    every = dict(commands(typer.main.get_command(app)))
    shared = shared_rows(every.values())
    sections = [section(name, command, shared) for name, command in every.items()]
    return "\n\n".join([OPENING.strip(), *sections, "## Shared options", table(shared)]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
