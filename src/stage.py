"""What dvc.yaml runs.

Python imports the callbox that lies beside this script. An experiment in a temporary copy of the
repository thus runs that copy's code, and not the checkout that pip installed.
"""

import sys

from callbox.cli import main

if __name__ == "__main__":  # a spawned worker imports this file too
    sys.argv.insert(1, "stage")
    main()
