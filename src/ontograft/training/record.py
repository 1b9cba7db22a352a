"""What a model folder says of how it was trained. Reading that needs no torch."""

from pathlib import Path
from typing import Any

from ontograft.encoding.settings import SETTINGS_FILE, read_json

REPORT_FILE = "training.json"


def is_model(folder: Path) -> bool:
    """Whether the trainer wrote it."""
    return all((folder / name).is_file() for name in (SETTINGS_FILE, REPORT_FILE))


def read_report(folder: Path) -> dict[str, Any]:
    """Empty for a model from elsewhere."""
    return read_json(folder / REPORT_FILE) if is_model(folder) else {}


def lineage(folder: Path) -> list[dict[str, Any]]:
    """The `job` section and the `data` of each run that changed a model's weights, oldest first.

    A folder has a copy of its base's, since the base may be moved, replaced or left behind.
    """
    report = read_report(folder)
    runs = report.get("lineage", [])
    if report.get("result", {}).get("improved"):
        runs.append({"job": read_json(folder / SETTINGS_FILE)["job"], "data": report["data"]})
    return runs
