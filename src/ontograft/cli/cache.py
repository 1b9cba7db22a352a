"""`ontograft cache`: what the cache holds, and clearing it."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context

from ontograft.cli.command import CommandGroup, show_table
from ontograft.cli.groups import OutputOptions

if TYPE_CHECKING:
    from ontograft.runtime.cache import CacheUsage

logger = logging.getLogger(__name__)
cache = CommandGroup(help="Show or clear the cache of indexes and vectors.", rich_markup_mode=None)


@cache.callback(invoke_without_command=True)
def _show_by_default(context: Context) -> None:
    if context.invoked_subcommand is None:
        show(OutputOptions())


@cache.command()
def show(
    output: OutputOptions,
) -> None:
    """Show where the cache is, and what it holds."""
    from ontograft.runtime.cache import cache_root, cache_usage, size_bound
    from ontograft.tables import write_table

    output.check([])
    usage = cache_usage()
    message = "The cache in %s holds %s; what can be computed again is kept within %g GB"
    logger.info(message, cache_root(), _amount(usage), size_bound() / 1e9)
    if output.wants_view:
        rows = ((u.kind, f"{u.files:,}", f"{u.bytes / 1e6:,.1f}", u.holds) for u in usage)
        show_table(("kind", "files", "MB", "holds"), rows)
    else:
        records = ((u.kind, u.files, u.bytes, u.holds) for u in usage)
        write_table(("kind", "files", "bytes", "holds"), records, output.path, output.format)


@cache.command()
def clear(
    kinds: Annotated[
        list[str] | None, Argument(metavar="[KIND]...", help="Only these, as `show` names them.")
    ] = None,
) -> None:
    """Delete what can be computed again.

    Servers' replies and downloaded ontologies go only if you name their kind. Downloaded
    models, model folders and your own files are left alone.
    """
    from ontograft.runtime.cache import cache_root, cache_usage, clear_cache

    logger.info("Deleted %s from %s", _amount(clear_cache(*(kinds or ()))), cache_root())
    if not kinds and (kept := [u for u in cache_usage() if u.files and not u.free]):
        logger.info(
            "Kept %s from servers, which may be costly or impossible to get again. To delete them: "
            "ontograft cache clear %s",
            _amount(kept),
            " ".join(u.kind for u in kept),
        )


def _amount(usage: "list[CacheUsage]") -> str:
    return f"{sum(u.files for u in usage):,} file(s), {sum(u.bytes for u in usage) / 1e6:,.1f} MB"
