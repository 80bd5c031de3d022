"""Set up .venv once, then make a report or run the tests. Requires Python 3.15 or later.

python run.py [CSV] [options]    see --help
python run.py test [pytest's options]
"""

# This file keeps to Python 3.8's syntax, so that an older interpreter reaches the version check in main.

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

MIN_PYTHON_VERSION = (3, 15)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CACHE = ROOT / ".cache"
LOG = CACHE / "setup.log"
PIP_INSTALL = ("install", "--disable-pip-version-check", "--no-input", "--no-deps", "--no-compile")
MAX_PACKAGE_PATH_LENGTH = 140  # in characters below site-packages; the longest path is one of JupyterLab's

# Replaces the .pth file of pip's editable install, which Python skips if iCloud has marked it hidden.
REDIRECT_MODULE = """# Written by run.py: imports the package from the checkout.
import sys
from importlib.util import module_from_spec, spec_from_file_location

spec = spec_from_file_location(__name__, {!a})
sys.modules[__name__] = package = module_from_spec(spec)
spec.loader.exec_module(package)
"""


def get_stamp_path(requirements: str) -> Path:
    """Return a path whose name changes with the `requirements` file, pyproject.toml and the checkout's location."""
    state = (ROOT / requirements).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    return VENV / f"ready-{hashlib.sha256(state).hexdigest()[:16]}"


def is_installed(requirements: str) -> bool:
    return get_stamp_path(requirements).exists() and PYTHON.exists()


def print_status(message: str) -> None:
    with suppress(OSError):  # stderr may be a closed pipe
        print(message, file=sys.stderr, flush=True)


def try_command(*command: object) -> bool:
    """Run `command` with its output appended to the log, and return whether it succeeded."""
    with LOG.open("ab") as log:
        arguments = [str(argument) for argument in command]
        return not subprocess.run(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode


def run_step(description: str, *command: object) -> None:
    """Run `command`. If it fails, exit with the end of the log and the step's `description`."""
    if not try_command(*command):
        log_tail = "\n".join(LOG.read_text(errors="replace").splitlines()[-12:])
        sys.exit(f"{log_tail}\n\nSet-up could not {description}. Fix the error above and run this again.\nLog: {LOG}")


def find_site_packages() -> Path:
    return next(VENV.glob("Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"), VENV / "missing")


def remove_directory(directory: Path) -> None:
    """Remove `directory` atomically. On Windows the rename fails, and nothing is deleted, if a file is in use."""
    trash_directory = CACHE / "old"
    shutil.rmtree(trash_directory, ignore_errors=True)
    try:
        if directory.exists():
            directory.rename(trash_directory)
    except OSError as error:
        sys.exit(f"Cannot replace {directory} ({error.strerror}). Close Jupyter and any other program that uses it.")
    shutil.rmtree(trash_directory, ignore_errors=True)


def create_environment() -> None:
    """Create a .venv that contains only pip."""
    base_python = getattr(sys, "_base_executable", sys.executable)
    if Path(sys.prefix).resolve() == VENV:  # its interpreter is running this script, so only the packages are removed
        site_packages = find_site_packages()
        remove_directory(site_packages)
        site_packages.mkdir()
    else:
        remove_directory(VENV)
        run_step("create .venv", base_python, "-m", "venv", "--without-pip", VENV)
    # Debian and Ubuntu omit ensurepip, but their own pip can install into another environment.
    if not try_command(PYTHON, "-m", "ensurepip", "--default-pip") and not try_command(
        base_python, "-m", "pip", "--python", PYTHON, *PIP_INSTALL, "pip"
    ):
        package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
        sys.exit(f"Cannot install pip in .venv. On Debian or Ubuntu, run: sudo apt install {package}\nLog: {LOG}")


def supports_long_paths() -> bool:
    """Return whether the longest package path fits. Windows allows 260 characters by default."""
    probe_path = find_site_packages() / ("x" * MAX_PACKAGE_PATH_LENGTH)
    try:
        probe_path.touch()
    except OSError:
        return False
    probe_path.unlink()
    return True


def install_packages(requirements: str) -> None:
    pins = (ROOT / requirements).read_text().splitlines()
    if not supports_long_paths():
        print_status("Skipping JupyterLab, which no report needs. To install it, move the checkout to a shorter path.")
        pins = [pin for pin in pins if not pin.startswith("jupyterlab==")]
    pins_path = CACHE / "requirements.txt"
    pins_path.write_text("\n".join(pins))
    run_step("install the packages", PYTHON, "-m", "pip", *PIP_INSTALL, "--requirement", pins_path)
    run_step("install threshold-report", PYTHON, "-m", "pip", *PIP_INSTALL, "--editable", ROOT)
    write_redirect_module(find_site_packages())


def write_redirect_module(site_packages: Path) -> None:
    for pth_file in site_packages.glob("*threshold_report*.pth"):
        pth_file.unlink()
    package_directory = site_packages / "threshold_report"
    package_directory.mkdir(exist_ok=True)
    (package_directory / "__init__.py").write_text(REDIRECT_MODULE.format(str(ROOT / "threshold_report/__init__.py")))


def set_up_environment(requirements: str) -> None:
    """Install the `requirements` file. The stamp is written last, so an interrupted set-up restarts next time."""
    CACHE.mkdir(exist_ok=True)
    # SQLite's lock blocks a concurrent run on every platform, and is released if this process is killed.
    with closing(sqlite3.connect(CACHE / "setup.lock", timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        if is_installed(requirements):
            return
        has_base_packages = is_installed("requirements.txt")
        for stamp_path in VENV.glob("ready-*"):
            stamp_path.unlink()
        LOG.write_bytes(b"")
        print_status("Setting up, once. 1 of 3: installing the packages in .venv, which takes a minute or two...")
        if not has_base_packages:
            create_environment()
        install_packages(requirements)
        print_status("2 of 3: checking that they work...")
        modules = "ipykernel.kernelapp, papermill, seaborn, matplotlib.backends.backend_svg, bs4"
        modules += ", scipy.optimize, threshold_report.cli, threshold_report.rendering.execute"
        run_step("import the packages", PYTHON, "-I", "-c", f"import {modules}")  # which also compiles their bytecode
        print_status("3 of 3: finding Quarto, or downloading it (about 120 MB)...")
        if not try_command(PYTHON, "-P", "-m", "threshold_report.rendering.toolchain"):
            # This is not fatal: a report retries the download, and JSON output needs no Quarto.
            print_status(LOG.read_text(errors="replace").splitlines()[-1])
        for installed in ("requirements.txt", requirements):
            get_stamp_path(installed).touch()


def main(arguments: "list[str]") -> int:
    if sys.version_info < MIN_PYTHON_VERSION:
        required, actual = (".".join(map(str, version[:2])) for version in (MIN_PYTHON_VERSION, sys.version_info))
        sys.exit(
            f"threshold-report requires Python {required} or later, but this is Python {actual}.\n"
            f"Install it from https://www.python.org/downloads/, then run: python{required} run.py "
            f"(on Windows: py -{required} run.py)"
        )
    is_test_run = arguments[:1] == ["test"]
    requirements = "requirements-dev.txt" if is_test_run else "requirements.txt"
    if not is_installed(requirements):
        set_up_environment(requirements)
    command = [str(PYTHON), "-P", "-m", "threshold_report", *arguments]
    if is_test_run:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:]]
    if os.name == "posix":
        os.execv(PYTHON, command)
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run it again to continue.")
