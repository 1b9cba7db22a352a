import json
import shutil

import pytest


@pytest.fixture
def model_with(tiny_model, tmp_path):
    """Makes a copy of the tiny model, with files added, replaced or, given None, removed."""

    def make(files=(), name="model"):
        folder = shutil.copytree(tiny_model, tmp_path / name)
        for path, content in dict(files).items():
            (folder / path).parent.mkdir(exist_ok=True)
            if content is None:
                (folder / path).unlink()
            else:
                data = content if isinstance(content, bytes) else json.dumps(content).encode()
                (folder / path).write_bytes(data)
        return folder

    return make


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
