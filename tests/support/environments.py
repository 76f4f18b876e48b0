"""Python environments for other projects' programs, each installed from its file in requirements/ at first use."""

import hashlib
import os
import subprocess
import sys

from tests.support.core import ROOT

_OURS = ("PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV")


def variables_without_ours():
    return {name: value for name, value in os.environ.items() if name not in _OURS}


def _digest(name):
    return hashlib.sha256((ROOT / "requirements" / f"{name}.txt").read_bytes()).digest()


def has_environment(name):
    stamp = ROOT / ".workspace" / name / "stamp"
    return stamp.is_file() and stamp.read_bytes() == _digest(name)


def python_of(name):
    folder, pins = ROOT / ".workspace" / name, ROOT / "requirements" / f"{name}.txt"
    python, variables = folder / "bin" / "python", variables_without_ours()
    if not has_environment(name):
        print(f"installing {pins.name} in {folder}", file=sys.stderr, flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], env=variables, check=True)
        install = [python, "-m", "pip", "install", "--quiet", "--require-hashes", "--no-deps", "-r", pins]
        subprocess.run(install, env=variables, check=True)
        (folder / "stamp").write_bytes(_digest(name))
    return str(python)
