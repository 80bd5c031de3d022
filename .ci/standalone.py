"""Run both notebooks where the package is not installed: standalone.py PYTHON_3_13

They run on the pinned libraries, and on pandas 2.2, which Colab has. Both runs must show the same text.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = ("analysis.ipynb", "multiclass.ipynb")
PACKAGES = ("matplotlib", "seaborn", "ipykernel", "nbclient")


def run_notebooks(base_python: str, *requirements: str) -> list[str]:
    """Return the Markdown outputs of the notebooks, in a new environment of `base_python` with `requirements`."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(ROOT / "data", Path(directory, "data"))
        for name in (*NOTEBOOKS, "helpers.py"):
            shutil.copy(ROOT / name, directory)
        for command in (
            [sys.executable, "-m", "uv", "venv", "--quiet", "--python", base_python],
            [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", ".venv", *PACKAGES, *requirements],
            [".venv/bin/python", "-c", "import importlib.util as u; assert not u.find_spec('threshold_report')"],
            [".venv/bin/jupyter-execute", "--inplace", *NOTEBOOKS],
        ):
            subprocess.run(command, cwd=directory, check=True)
        cells = [cell for name in NOTEBOOKS for cell in json.loads(Path(directory, name).read_bytes())["cells"]]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    if warnings := [output["text"] for output in outputs if output.get("name") == "stderr"]:
        sys.exit(f"The notebooks print warnings with {requirements}: {warnings}")
    return ["".join(output["data"].get("text/markdown", "")) for output in outputs]


if __name__ == "__main__":
    pinned = run_notebooks(sys.executable, "--constraints", str(ROOT / "requirements.txt"))
    colab = run_notebooks(sys.argv[1], "pandas==2.2.3", "numpy==2.1.3", "ipython==7.34.0", "ipykernel==6.17.1")
    if pinned != colab or "The null error rate is 72 / 240" not in "".join(pinned):
        sys.exit(f"The notebooks' text differs between the environments: {set(pinned) ^ set(colab)}")
    print(f"Standalone notebooks: {len(pinned)} outputs agree on the pinned libraries and on pandas 2.2")
