"""`ontograft serve`: the review page and the HTTP API."""

import logging
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Annotated
from urllib.parse import quote

from typer import Option

from ontograft.cli.groups import EncoderOptions, ReadOptions
from ontograft.cli.options import AllowedHosts, OntologyFile, Prefix, Relation, Seed, Target
from ontograft.errors import OptionError

logger = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16
_GRACE_SECONDS = 1


def serve(
    ontology_file: OntologyFile,
    *,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    decisions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep decisions here, and not in NAME.decisions.sqlite."),
    ] = None,
    target: Target = None,
    reconcile: Annotated[
        bool, Option("--reconcile", help="Also serve OpenRefine, at /reconcile.")
    ] = False,
    host: Annotated[str, Option(help="Any address but loopback needs --token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="ONTOGRAFT_TOKEN", help="A secret that every request must carry.")
    ] = None,
    allowed_hosts: AllowedHosts = None,
    prefixes: Prefix = None,
    relation: Relation = None,
    seed: Seed = 0,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Review suggestions in the browser, and serve place, link, annotate and search as JSON."""
    from ontograft import serving
    from ontograft.decisions import Store, default_store
    from ontograft.review import Workbench
    from ontograft.runtime.progress import reporting_progress_to
    from ontograft.web import create_app

    names = [host, *(allowed_hosts or ())]
    if not all(map(serving.is_loopback, names)) and len(token or "") < _SHORTEST_TOKEN:
        raise OptionError(
            f"other machines could reach this server, so it needs a secret of {_SHORTEST_TOKEN} "
            "characters or more, in ONTOGRAFT_TOKEN or --token"
        )
    with serving.listen(host, port) as listener:
        ontology = reading.load(ontology_file, relation)
        bench = Workbench(
            ontology,
            encoder.load(ontology.language),
            target=reading.load_only(target) if target else None,
            prefixes=prefixes or (),
            seed=seed,
        )
        path = decisions or default_store(ontology.sources[0])
        with Store(path, create=True) as store:
            app = create_app(bench, store, reconcile=reconcile, token=token, hosts=names)
            if not decisions and app.state.session.is_of_another_ontology():
                raise OptionError(
                    f"{path} seems to be the review of another ontology; name a new file with "
                    "--decisions, or this one to use it all the same"
                )
            query = f"?token={quote(token, safe='')}" if token else ""
            logger.info("Decisions are kept in %s", path)
            logger.info("Open %s/%s  (Ctrl-C stops the server)", serving.address(listener), query)
            with reporting_progress_to(lambda task, share: None):  # Requests draw no bars.
                serving.run(app, listener, _exit_deadline(store.close))


def _exit_deadline(close: Callable[[], None]) -> Callable[[int], None]:
    """A function to call on a signal, which ends the process if it has not soon ended by itself.

    Python cannot stop a thread, and would wait for a slow request or job however long it takes.
    """
    signals: SimpleQueue[int] = SimpleQueue()  # Its `put` is safe within a signal handler.

    def watch() -> None:
        number = signals.get()
        time.sleep(_GRACE_SECONDS)
        close()
        os._exit(0 if number == signal.SIGINT else 128 + number)

    Thread(target=watch, daemon=True).start()
    return signals.put
