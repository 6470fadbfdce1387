"""A temporary stack, which a command starts for as long as some command needs it."""

import sys

from overread.errors import OverreadError
from overread_cli.stack.supervisor import supervise

try:
    supervise(int(sys.argv[1]), temporary=True, expected=sys.argv[2:])
except OverreadError as error:
    sys.exit(str(error))
