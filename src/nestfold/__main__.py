"""`python -m nestfold` is the `nestfold` command."""

import sys

from nestfold.cli import main

if __name__ == "__main__":
    sys.exit(main())
