"""Where the notebooks, helpers.py, the Quarto files and the samples are: inside a wheel, or beside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
DATA = TEMPLATE / "data"
SAMPLE = DATA / "penguins.csv"
