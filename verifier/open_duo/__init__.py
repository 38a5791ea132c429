"""What the open-duo scripts share. The scripts are the interface; this package is not."""

import os
import sys

__version__ = "0.1.0"


def _stop_without_traceback(kind: type, error: BaseException, _traceback: object) -> None:
    """Python's own crash code is 1, which here means tamper."""
    cause = "interrupted" if kind is KeyboardInterrupt else f"internal fault: {error!a}"
    try:
        os.write(2, f"ERROR: {cause}. The work was not finished.\n".encode())
    finally:
        os._exit(2)


# Set on import, so that it also covers a Ctrl-C or a damaged module while a script is still loading.
sys.excepthook = _stop_without_traceback
