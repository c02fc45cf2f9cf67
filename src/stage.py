"""What dvc.yaml runs.

Python imports the callbox that lies beside this script. An experiment in a temporary copy of the
repository thus runs that copy's code, and not the checkout that pip installed.
"""

import sys

from callbox.cli import main

sys.argv.insert(1, "stage")
main()
