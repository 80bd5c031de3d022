"""Find Quarto on PATH, or install it once into the user's cache."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import asyncio
lazy from concurrent.futures import ThreadPoolExecutor

from filelock import FileLock
from platformdirs import user_cache_path
lazy import rattler

from threshold_report.exceptions import ToolError
from threshold_report.messages import sanitize_text
from threshold_report.paths import TEMPLATE
from threshold_report.rendering.project import write_quarto_environment

PINNED_VERSION = "1.9.38"
MIN_VERSION = "1.8.27"  # the oldest that CI renders with
VERSION_TIMEOUT_SECONDS = 10
DENO_ARGUMENTS = (
    "run --unstable-ffi --unstable-kv --no-config --no-lock --no-check --cached-only --allow-all "
    "--v8-flags=--enable-experimental-regexp-engine,--max-old-space-size=8192"
)
_CONDA_FORGE_PLATFORMS = ("linux-x86_64", "macosx", "win-amd64")
_INSTALL_HINT = (
    f"Install Quarto {MIN_VERSION} or later from https://quarto.org/docs/download/ and run this again, "
    "or use --format json."
)
_LAUNCHER_NAME = "quarto.cmd" if os.name == "nt" else "quarto"
_BIN_DIRECTORIES = ("Library/bin", "bin", "Scripts")
_PROGRAM_BY_VARIABLE = {
    "QUARTO_DENO": "deno",
    "QUARTO_PANDOC": "pandoc",
    "QUARTO_ESBUILD": "esbuild",
    "QUARTO_TYPST": "typst",
    "QUARTO_DART_SASS": "sass",
}


def find_quarto() -> Path:
    """Return the Quarto on PATH if it is MIN_VERSION or later, and otherwise the cached PINNED_VERSION."""
    executable = shutil.which("quarto")
    if executable and _query_version(executable) >= _parse_version(MIN_VERSION):
        return Path(executable)
    return install_quarto(PINNED_VERSION)


def _parse_version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


@cache
def _query_version(executable: str) -> tuple[int, ...]:
    """Return the version that `executable` prints, or () if it cannot be run or times out."""
    try:
        output = subprocess.run(
            [executable, "--version"], input=b"", capture_output=True, timeout=VERSION_TIMEOUT_SECONDS
        )
    except OSError, subprocess.TimeoutExpired:
        return ()
    return _parse_version(output.stdout.decode(errors="replace"))


def install_quarto(version: str) -> Path:
    """Return the launcher of `version` in the user's cache, downloading it from conda-forge if it is missing."""
    if not sysconfig.get_platform().startswith(_CONDA_FORGE_PLATFORMS):
        raise ToolError(f"conda-forge has no Quarto for the platform {sysconfig.get_platform()}. {_INSTALL_HINT}")
    directory = user_cache_path("threshold-report", appauthor=False, ensure_exists=True) / f"quarto-{version}"
    with FileLock(f"{directory}.lock"):
        if not (directory / _LAUNCHER_NAME).exists():  # written last, so an interrupted installation restarts
            _download_environment(version, directory)
        # The Microsoft Store's Python redirects AppData, and other programs need the real path.
        directory = directory.resolve()
        build_launcher = _build_batch_launcher if os.name == "nt" else _build_shell_launcher
        _write_script(directory / _LAUNCHER_NAME, build_launcher(directory).encode())
    return directory / _LAUNCHER_NAME


def run_quarto(arguments: list[str], working_directory: Path, error_message: str) -> None:
    """Run Quarto with `arguments`. If it fails, raise a ToolError with `error_message` and its stderr."""
    process = subprocess.run([str(find_quarto()), *arguments], input=b"", capture_output=True, cwd=working_directory)
    if process.returncode:
        raise ToolError(f"{error_message}\n{process.stderr.decode(errors='replace')}")


def _download_environment(version: str, directory: Path) -> None:
    async def install_packages() -> None:
        records = await rattler.solve(
            ["conda-forge"], [f"quarto=={version}"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, directory / "env", show_progress=True)

    print(f"Installing Quarto {version} from conda-forge (about 120 MB, once)…", flush=True)
    shutil.rmtree(directory, ignore_errors=True)
    try:
        with ThreadPoolExecutor(1) as executor:  # in a notebook, this thread already has a running event loop
            executor.submit(asyncio.run, install_packages()).result()
    except Exception as error:  # rattler's exceptions share no base class
        raise ToolError(f"Could not download Quarto ({sanitize_text(error, 300)}). {_INSTALL_HINT}") from None


def _find_program(prefix: Path, name: str) -> Path:
    for bin_directory in _BIN_DIRECTORIES:
        for suffix in (".exe", ".cmd", ".bat", ""):
            if (path := prefix / bin_directory / f"{name}{suffix}").is_file():
                return path
    raise ToolError(f"The Quarto in {prefix.parent} lacks {name}. Delete that directory to download it again.")


def get_environment_variables(prefix: Path) -> dict[str, Path]:
    """Return the paths that the Quarto in `prefix` needs. Its own activation scripts fail on a space or an accent."""
    library = prefix / "Library" if (prefix / "Library").is_dir() else prefix
    variables = {variable: _find_program(prefix, name) for variable, name in _PROGRAM_BY_VARIABLE.items()}
    variables["QUARTO_BIN_PATH"] = _find_program(prefix, "quarto.js").parent
    variables["QUARTO_SHARE_PATH"] = library / "share" / "quarto"
    variables["QUARTO_CONDA_PREFIX"] = library
    for plugin in library.glob("lib/deno_dom.*"):  # without it, Quarto uses a slower HTML parser
        variables["QUARTO_DENO_DOM"] = variables["DENO_DOM_PLUGIN"] = plugin
    return variables


def _build_shell_launcher(directory: Path) -> str:
    variables = get_environment_variables(directory / "env")
    exports = "".join(f"export {name}={shlex.quote(str(path))}\n" for name, path in variables.items())
    return f'#!/bin/sh\n{exports}exec {shlex.quote(str(_find_program(directory / "env", "quarto")))} "$@"\n'


def _build_batch_launcher(directory: Path) -> str:
    """Return a batch script that starts Deno directly, because conda-forge's quarto.cmd does not quote its paths.

    cmd reads scripts in the OEM code page, so each path is relative to the script's directory, which is %~dp0.
    """
    search_path = "".join(f"%~dp0{Path('env', name)};" for name in ("", *_BIN_DIRECTORIES))
    variables = get_environment_variables(directory / "env")
    lines = [
        "@echo off",
        "setlocal",
        f'set "PATH={search_path}%PATH%"',
        'set "DENO_NO_UPDATE_CHECK=1"',
        *(f'set "{name}=%~dp0{path.relative_to(directory)}"' for name, path in variables.items()),
        f'"%QUARTO_DENO%" {DENO_ARGUMENTS} "%QUARTO_BIN_PATH%\\quarto.js" %*',
    ]
    return "\r\n".join([*lines, ""])


def _write_script(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        temporary_path = path.with_suffix(".part")
        temporary_path.write_bytes(content)
        temporary_path.chmod(0o755)
        temporary_path.replace(path)


def _add_quarto_command(launcher: Path) -> None:
    """Give this environment a `quarto` command that runs the cached `launcher`."""
    command = Path(sys.executable).with_name(_LAUNCHER_NAME)
    if os.name == "nt":
        with suppress(UnicodeEncodeError):  # cmd cannot spell the path, and reports do not need this command
            _write_script(command, f'@"{launcher}" %*\r\n'.encode("oem"))
    else:
        _write_script(command, launcher.read_bytes())


if __name__ == "__main__":  # called by run.py's set-up
    write_quarto_environment(TEMPLATE)
    try:
        quarto = find_quarto()
    except ToolError as error:
        sys.exit(str(error))
    if quarto.parent.name == f"quarto-{PINNED_VERSION}" and (quarto.parent / "env").is_dir():
        _add_quarto_command(quarto)
