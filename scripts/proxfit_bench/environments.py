"""Install the peers into the cache. They disagree on NumPy, so there are several environments."""

import shutil
import subprocess
import sys
from pathlib import Path

from .cache import Cache

REQUIREMENTS = Path(__file__).with_name("requirements")
R_PACKAGES = ("r-glmnet=5.0", "r-doparallel")


def python(cache: Cache, name: str) -> Path:
    """scripts/bench sets up the environment "main" in the same way."""
    folder, wanted = cache.root / "envs" / name, REQUIREMENTS / f"{name}.txt"
    installed = folder / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "-r", wanted], check=True)
        shutil.copy(wanted, installed)
    return folder / "bin/python"


def rscript(cache: Cache) -> Path:
    folder = cache.root / "envs/r"
    if not (folder / "bin/Rscript").exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            raise SystemExit("bench: glmnet comes from conda-forge; install micromamba or conda")
        create = [conda, "create", "-q", "-y", "-p", str(folder), "-c", "conda-forge"]
        subprocess.run([*create, *R_PACKAGES], check=True)
    return folder / "bin/Rscript"


def versions() -> list[str]:
    """Every pinned package, as "name version"."""
    lines = [line for file in REQUIREMENTS.iterdir() for line in file.read_text().split()]
    pins = {line.replace("==", "=") for line in (*lines, *R_PACKAGES) if "=" in line}
    return sorted(pin.replace("=", " ") for pin in pins)
