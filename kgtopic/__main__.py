"""`python -m kgtopic`."""

import sys

from kgtopic.cli import main

sys.exit(main())
