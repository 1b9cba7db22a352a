"""Time each feature through the command, Python and HTTP, and beside its peers.

The inputs are generated from fixed seeds at three sizes: a tenth of the usual one, that, and ten
times that. Each run is a new process. Place and link start with the cache that a first run on the
ontology leaves, and that run is timed as place-first and link-first; all else starts with an
empty cache. Python and HTTP are timed once the program is ready; a command, from its start.
"""

import argparse
import logging
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import FEATURES, INTERFACES, SIZES, Feature
from benchmarks.inputs import Inputs, OwnData
from benchmarks.report import Row, markdown
from benchmarks.runner import Runner


def _path(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).absolute()


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    usual, slow = ([n for n, f in FEATURES.items() if f.slow == s] for s in (False, True))
    listing = f"Features: {', '.join(usual)}. Only when named: {', '.join(slow)}."
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=listing)
    add = parser.add_argument
    add("features", nargs="*", metavar="FEATURE", help="a name, or a pattern such as 'sparql-*'")
    add("-i", "--interface", action="append", choices=INTERFACES, help="may be repeated")
    add("-s", "--size", action="append", choices=SIZES, help="may be repeated")
    add("-o", "--output", type=Path, help="write the Markdown table here, after every run")
    add("--terms", type=_count, help="the usual ontology's size")
    add("--items", type=_count, help="the usual number of new terms, texts, queries or pairs")
    add("--ontology", type=_path, action="append", default=[], help="your own; several are merged")
    add("--new-terms", type=_path, help="your own sheet, for place")
    add("--sentences", type=_path, help="your own labelled sentences, for annotate")
    add("--peers", type=_path, action="append", default=[], metavar="PYTHON", help="has peers")
    options = parser.parse_args(arguments)
    for pattern in options.features:
        if not any(fnmatch(name, pattern) for name in FEATURES):
            parser.error(f"no feature is called {pattern}. {listing}")
    named = [name for name in FEATURES if any(fnmatch(name, p) for p in options.features)]
    options.features = named or usual
    options.size = [
        s for s in SIZES if s in (options.size or (["usual"] if options.ontology else SIZES))
    ]
    return options


def _cases(options: argparse.Namespace) -> Iterator[tuple[str, str, list[str]]]:
    """Each feature and size, with the names of its runs."""
    interfaces = tuple(options.interface or INTERFACES)
    for name in options.features:
        feature = FEATURES[name]
        for size in options.size if feature.terms or feature.items else options.size[:1]:
            with_peers = size == feature.peer_size or len(options.size) == 1
            runs = [run for run in feature.runs if with_peers or not run.startswith("peer")]
            yield name, size, [run for run in runs if run.startswith(interfaces)]


def _described(feature: Feature, inputs: Inputs) -> tuple[str, int]:
    count = inputs.count(feature.unit) if feature.unit else 0
    parts = [
        f"{inputs.size:,} terms" * bool(feature.terms),
        f"{count:,} {feature.unit}" * bool(count),
    ]
    return ", ".join(filter(None, parts)), count


def main(arguments: Sequence[str] | None = None) -> int:
    options, rows, failures = _options(arguments), [], 0
    own = OwnData(options.ontology, options.new_terms, options.sentences)
    with TemporaryDirectory(prefix="ontograft-benchmark-") as folder:
        runner = Runner(Path(folder), own, options.terms, options.items, options.peers)
        for name, size, runs in _cases(options):
            feature = FEATURES[name]
            inputs = runner.inputs(feature, size)
            for run in runs:
                try:
                    measured = runner.measure(feature, run, inputs)
                except Exception:  # The other runs still say something.
                    print(f"{name}, {run}, {size}: {traceback.format_exc(0)}", file=sys.stderr)
                    failures += 1
                    continue
                if not measured:
                    print(f"{name:24}{run:32}not installed", file=sys.stderr)
                    continue
                rows.append(Row(name, run, size, *_described(feature, inputs), measured))
                print(rows[-1].line(), file=sys.stderr)
                if options.output:
                    options.output.write_text(markdown(rows), "utf-8")
    if not options.output:
        print(markdown(rows), end="")
    return int(failures > 0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that nothing is left behind.
    logging.disable(logging.WARNING)
    sys.exit(main())
