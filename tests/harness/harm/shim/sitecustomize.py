"""Python imports this at the start of every process of a stack under test. Only the twin's gets a referee."""

import sys
from pathlib import Path

if len(sys.orig_argv) > 1 and Path(sys.orig_argv[1]).name == "twin":
    sys.path.append(str(Path(__file__).parents[4]))
    from tests.harness.harm.hook import install

    install()
