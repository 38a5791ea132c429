"""The `open-duo` command that pip installs: the same scripts under one name."""

from __future__ import annotations

import os
import sys

from . import __version__, cli, common

PACKAGE = os.path.dirname(os.path.abspath(__file__))
SCRIPTS = os.path.join(PACKAGE, "scripts")

COMMANDS = {
    "explain-permissions": "check Claude Code's settings, or say which rule decides a call",
    "contract-diff": "say what blocks a task, and write the one request",
    "review-request": "show a request as a card; approve it",
    "check-mandate": "check a mandate against its request",
    "redeem-mandate": "spend a signed mandate, once",
    "claude-hook": "stop Claude Code at a deny rule",
    "capture-memory": "add changed memory files to a store",
    "append-entry": "add notes to a store",
    "review-memory": "read a store, a quarantine folder or the files on disk",
    "make-checkpoint": "record a store as it is now",
    "verify-checkpoint": "prove a store unchanged since a checkpoint",
    "quarantine": "split a store at its checkpoint",
    "readmit-entries": "bring back the good entries from a quarantine",
    "restore-memory": "compare memory files with a checkpoint; put them back",
    "check-manifest": "check an unpacked zip against its manifest.json",
    "path": "print the folder that holds skills/ and operator/",
}
USAGE = "usage: open-duo COMMAND [ARGUMENT ...] | open-duo COMMAND --help | open-duo --version"


def main() -> None:
    cli.run(dispatch)


def dispatch() -> int:
    name, *arguments = sys.argv[1:] or ["--help"]
    listing = "".join(f"  {command:21}{what}\n" for command, what in COMMANDS.items())
    answers = {"--version": f"open-duo {__version__}\n", "path": f"{PACKAGE}\n", "--help": f"{USAGE}\n\n{listing}"}
    if answer := answers.get("--help" if name == "-h" else name):
        cli.write(answer)
        return common.OK if sys.argv[1:] else common.USAGE  # `open-duo $UNSET && deploy` must not pass
    name = name.removesuffix(".py").replace("_", "-")  # as the docs spell the scripts
    if name not in COMMANDS:
        raise common.Error(f'there is no command "{name}". To list them: open-duo --help')

    cli.launcher[:] = _how_started()
    module = name.replace("-", "_")
    sys.argv[:] = [os.path.join(SCRIPTS, f"{module}.py"), *arguments]
    # Imported, not run from source, so that the script is compiled only once.
    script = __import__(f"open_duo.scripts.{module}", fromlist=["main"])
    return int(script.main())


def _how_started() -> list[str]:
    """The words that a printed command needs in order to reach this same installation."""
    started = sys.argv[0]
    if os.path.basename(started) == "__main__.py":
        return [sys.executable, "-m", "open_duo"]
    on_path = (os.path.join(folder, "open-duo") for folder in os.get_exec_path())
    first = next(filter(os.path.exists, on_path), None)
    return ["open-duo"] if first and os.path.samefile(first, started) else [started]


if __name__ == "__main__":
    main()
