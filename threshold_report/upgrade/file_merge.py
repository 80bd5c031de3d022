"""Carry a user's edits to the files other than the notebooks and helpers.py."""

import re
from pathlib import Path
from typing import Any

import yaml

from threshold_report.paths import TEMPLATE
from threshold_report.upgrade.log import Log
from threshold_report.upgrade.replacements import apply_replacements
from threshold_report.upgrade.snapshot import Snapshot, hash_file, load_snapshot


def _merge_document(text: str, old: str, template: str) -> str:
    """Replace the old placeholder for the notebook with the body of `template`."""
    for block in old.strip().split("\n\n")[1:]:
        text = text if re.search(r"\{#analysis\}|\{\{< embed", block) else text.replace(f"{block}\n", "")
    body = template.partition("\n---\n")[2].strip()
    placeholder = r"(?m)^:::+ *\{#analysis\}\s*^:::+$|^\{\{< embed _rendered/analysis.ipynb.*"
    text, count = re.subn(placeholder, lambda _: body, re.sub(r"\n{3,}", "\n\n", text).rstrip(), count=1)
    return f"{text}\n" if count else f"{text}\n\n{body}\n"


def _merge_values(value: Any, old: Any, template: Any) -> Any:
    """Return `template` with the changes from `old` to `value`."""
    if isinstance(value, dict) and isinstance(old or {}, dict) and isinstance(template or {}, dict):
        old, template = old or {}, template or {}
        changed = {k: _merge_values(v, old.get(k), template.get(k)) for k, v in value.items() if v != old.get(k)}
        return {key: item for key, item in template.items() if key in value or key not in old} | changed
    if isinstance(value, list) and old is not None:
        old, template = (item if isinstance(item, list) else [item] if item else [] for item in (old, template))
        return [item for item in template if item in value or item not in old] + [v for v in value if v not in old]
    return value


def _merge_configuration(text: str, old: str, template: str) -> str:
    merged = _merge_values(dict(yaml.safe_load(text)), yaml.safe_load(old), yaml.safe_load(template))
    return yaml.safe_dump(merged, sort_keys=False, allow_unicode=True)


def _merge_style(text: str, old: str, template: str) -> str:
    """Append each added or changed rule to `template`, so that it takes precedence."""
    import_pattern = r"(?m)^@import .*\n"  # which is valid only at the top
    rules = re.findall(r"[^{}]+\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}", re.sub(import_pattern, "", text))
    if not (added := [rule.strip() for rule in rules if rule.strip() not in old]) and "@import" not in text:
        raise ValueError
    return "\n".join([*re.findall(import_pattern, text), template, "/* Your own rules */", *added, ""])


_MERGERS = {"report.qmd": _merge_document, "_quarto.yml": _merge_configuration, "assets/report.css": _merge_style}


def merge_files(directory: Path, template: dict[str, bytes], snapshot: Snapshot, log: Log) -> dict[str, bytes | None]:
    """Return the new content of each file that changes in `directory`, or None to remove it."""
    files: dict[str, bytes | None] = {name: data for name, data in template.items() if not (directory / name).exists()}
    for name in (name for name in _MERGERS if name not in files):
        files[name] = template[name]
        if (text := (directory / name).read_text("utf-8-sig", "replace")) != snapshot.texts[name]:
            try:
                merged = _MERGERS[name](text, snapshot.texts[name], template[name].decode())
            except yaml.YAMLError, TypeError, ValueError:
                log.omitted.append(f"your edits to {name}: they are invalid, or only delete rules")
                continue
            files[name] = (apply_replacements(merged, snapshot.version) if name == "report.qmd" else merged).encode()
            log.carried.append(f"your edits to {name}")
    for name in (name for name in snapshot.hashes if (directory / name).is_file()):
        if hash_file(directory / name) in (load_snapshot(version).hashes.get(name) for version in (1, 2)):
            files[name] = template.get(name)
        elif name.startswith("assets/") and (
            name not in template or hash_file(TEMPLATE / name) != snapshot.hashes[name]
        ):
            files[name] = template.get(name)
            log.omitted.append(f"your edits to {name}: that file was rewritten or removed")
        else:
            log.carried.append(f"{name}, unchanged")
    return files
