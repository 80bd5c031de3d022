"""The projects that releases 1.0 and 2.0 wrote. Any difference from these snapshots is a user's edit."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Snapshot:
    version: int
    cells: dict[str, dict[str, Any]]  # of analysis.ipynb, by id: `source`, `tags`, and a heading's `section` id
    texts: dict[str, str]  # of the files that are merged
    hashes: dict[str, str]  # of the files that are kept or replaced whole


@cache
def load_snapshot(version: int) -> Snapshot:
    return Snapshot(version, **json.loads(Path(__file__).with_name(f"release_{version}.json").read_bytes()))


def hash_file(path: Path) -> str:
    """Return a hash that ignores line endings, and the outputs of a notebook."""
    text = path.read_text(errors="replace")
    if path.suffix == ".ipynb":
        with suppress(ValueError, KeyError, TypeError):
            text = "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
