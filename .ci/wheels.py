"""Check that every pinned requirement has a wheel on each platform, so that no user needs a compiler."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLATFORMS = ("x86_64-pc-windows-msvc", "x86_64-apple-darwin", "aarch64-apple-darwin", "x86_64-manylinux_2_28")


def find_pin_error(platform: str) -> str:
    """Return why the pins fail on `platform`, or "". run.py installs only the pins, so a missing one is an error."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    command += ["--python-platform", platform, "--only-binary", ":all:"]
    command += ["pyproject.toml", "requirements.txt", "--extra", "jupyter"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if process.returncode:
        return process.stderr.strip()
    missing_pins = set(process.stdout.split()) - set((ROOT / "requirements.txt").read_text().split())
    return f"requirements.txt lacks {', '.join(sorted(missing_pins))}" if missing_pins else ""


if __name__ == "__main__":
    errors = {platform: find_pin_error(platform) for platform in PLATFORMS}
    for platform, error in errors.items():
        print(f"{platform}: {error or 'all wheels'}")
    sys.exit(any(errors.values()))
