"""Uses `stabilize` as its users would. Each check asserts, and prints its name once it has passed.

One that returns a number expects TensorFlow's log to show that many compilations.
"""

import importlib
import pkgutil
import sys
import traceback
from pathlib import Path

from checking import CHECKS


def main():
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            importlib.import_module(module.name)
    for name in sys.argv[1:] or CHECKS:
        print(f"\nCHECK {name}", file=sys.stderr, flush=True)
        try:
            print(f"\nPASSED {CHECKS[name]()}", file=sys.stderr, flush=True)
        except BaseException:
            traceback.print_exc()


if __name__ == "__main__":
    main()
