"""What the operator reads when a plugin fails."""

import re
import traceback

_MAX_FRAMES = 8


class Error(Exception):
    """A refusal that is shown as it is written. Any other exception is shown with its traceback."""


def describe(error: BaseException) -> str:
    """On one line and innermost first, since the daemon cuts long messages."""
    if isinstance(error, Error):
        return str(error)
    places = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
            # The toolchain gives each folder of modules a number.
            file = re.sub(r"^/\d+/", "", frame.f_code.co_filename)
            places.append(f"{file}:{line} in {frame.f_code.co_name}")
    text = f"{type(error).__name__}: {error}"
    if places:
        text += f" (at {', from '.join(places[::-1][:_MAX_FRAMES])})"
    if isinstance(error, (ImportError, FileNotFoundError)):
        text += "; a running plugin has no files, so load this at the top of plugin.py"
    return f"{text}; caused by {describe(error.__cause__)}" if error.__cause__ else text
