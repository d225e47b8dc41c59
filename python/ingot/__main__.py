"""The `ingot` command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these signals, and the command would inherit that.
    for each in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(each, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin/ingot", ["ingot", *sys.argv[1:]])


if __name__ == "__main__":
    main()
