"""The block of settings that installs the hook."""

from __future__ import annotations

import os
import shlex
import sys

from .. import common, display, files
from . import CLIENT_VERSION, locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..common import Json

_TIMEOUT_SECONDS = 20


def command(script: str, arguments: list[str], quote: Callable[[str], str] = shlex.quote, more: str = "") -> str:
    """Shell text that starts a script from any folder, with no help from PATH or Python's environment variables."""
    # Settings can hand a hook a PYTHONPATH. -S also spares every run the .pth files of whatever else is installed.
    python = [sys.executable, "-E", "-s", "-S"]
    above_package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    path = os.path.join(above_package, f"{script}.py")
    if not os.path.isdir(os.path.join(above_package, "open_duo", "scripts")):
        return " ".join(map(quote, [*python, path, *arguments])) + more
    # Installed by pip, perhaps with --user, which -s hides: -m finds the package in the current folder.
    words = " ".join(map(quote, [*python, "-m", f"open_duo.scripts.{script}", *arguments]))
    return f"(cd {quote(above_package)} && exec {words}{more})"


def no_stop_flags(rules: list[str]) -> list[str]:
    return [word for rule in rules for word in ("--no-stop", rule)]


def block(no_stop: list[str], store: str | None) -> Json:
    files.require_posix()
    hook = command("claude_hook", no_stop_flags(no_stop))
    # The client takes exit 2, and no other failure, as a block. Python itself exits 2 when the script has moved.
    blocking = {"command": f"{hook} || exit 2", "onFailure": "block"}
    never_blocking = {"command": f"{hook} || true"}
    handlers = {
        "PreToolUse": [blocking],
        "PostToolBatch": [blocking],
        "UserPromptSubmit": [never_blocking],
        "Stop": [never_blocking],
        "SessionEnd": [{"command": hook}],
    }
    if store:
        capture = command("capture_memory", [_store_path(store)], more=' --project "$CLAUDE_PROJECT_DIR"')
        # Silent when it works. When it fails, exit 1 shows why and blocks nothing.
        quiet = f'why=$( {capture} 2>&1 >/dev/null) || {{ printf %s "$why" >&2; exit 1; }}'
        for event in ("SessionStart", "Stop"):
            handlers.setdefault(event, []).append({"command": quiet})
    return {
        "hooks": {
            event: [{"hooks": [{"type": "command", "timeout": _TIMEOUT_SECONDS, **handler}]} for handler in listed]
            for event, listed in handlers.items()
        }
    }


def _store_path(store: str) -> str:
    path = os.path.abspath(os.path.expanduser(store))
    if os.path.isdir(path):
        raise common.Error(f"{path}: found a folder; expected the store, a file such as {path}/memory.jsonl.")
    if not os.path.isdir(os.path.dirname(path)):
        fix = f"  mkdir -p {display.shell_word(os.path.dirname(path))}"
        raise common.Error(f"{path}: its folder does not exist, so every capture would fail. Make it first:", fix)
    return path


def advice(no_stop: list[str], store: str | None) -> list[str]:
    settings = os.path.join(locations.config_folder(), "settings.json")
    lines = [
        f'Nothing was changed. Paste the "hooks" block into {settings}, beside any hooks already there.',
        f"It was tested with Claude Code {CLIENT_VERSION}. If you move open-duo or this Python, print it again.",
    ]
    lines += [f"A refusal by {rule}, spelt just so in your settings, will stop nothing." for rule in no_stop]
    if store:
        lines.append(f"Memory will be captured in {_store_path(store)}.")
    return lines
