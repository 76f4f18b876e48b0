"""Starts the product with the referee in its twin. `./run` clears PYTHONPATH, so this is given to `./run python`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ["PYTHONPATH"] = f"{Path(__file__).with_name('shim')}{os.pathsep}{os.environ['PYTHONPATH']}"
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mcp_robot_bringup", *sys.argv[1:]])
