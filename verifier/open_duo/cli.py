"""The edge of every script: arguments in, a report out, and no fault that ends in exit 0 or 1."""

from __future__ import annotations

import argparse
import gc
import json
import os
import sys
import time
from json.encoder import encode_basestring as _quoted

from . import common, display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, NoReturn

launcher: list[str] = []  # the words that start `open-duo`, if this run came through it

_FIXES = {
    FileNotFoundError: "Check the path.",
    IsADirectoryError: "Name a file, not a folder.",
    NotADirectoryError: "Part of this path is a file where a folder is expected.",
    PermissionError: "Check its permissions and its folder's, or choose another place.",
}


class _Once(argparse.Action):
    """Store a value and refuse a second, which would silently replace it."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given:
            parser.error(f"{flag} is given twice; give it once")
        if values == "":  # an unset shell variable must not switch a check off
            parser.error(f"{flag or self.metavar or self.dest} is empty; give it a value")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """No abbreviated or repeated flags. The script's docstring is its help, `example` the arguments of one run."""

    def __init__(self, script: str, description: str | None, example: str, help_exit: int = common.OK) -> None:
        self.script, self.example, self.help_exit = script, example, help_exit
        super().__init__(
            prog=f"open-duo {script.replace('_', '-')}" if launcher else f"{script}.py",
            description=description,
            allow_abbrev=False,
            # A fixed width spares argparse the import of shutil.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
        )
        self.register("action", None, _Once)

    def print_help(self, file: object = None) -> NoReturn:
        write(f"{self.format_help()}\nexample:\n  {command(self.script)} {self.example}\n")
        raise SystemExit(self.help_exit)

    def error(self, message: str) -> NoReturn:
        raise common.Error(f"{message}.", " ".join(self.format_usage().split()))


def utf8_text(argument: str) -> str:
    """An argument that will be stored or hashed, unlike a path, must be text."""
    try:
        argument.encode()
    except UnicodeEncodeError as error:
        raise argparse.ArgumentTypeError(f"character {error.start + 1} is not UTF-8; expected UTF-8 text") from None
    return argument


def comma_list(argument: str) -> list[str]:
    if items := [item.strip() for item in utf8_text(argument).split(",") if item.strip()]:
        return items
    raise argparse.ArgumentTypeError("it is empty; expected ids, such as e7,e8")


def option(flag: str, *values: str | None) -> list[str]:
    """The words that give `flag` once for each value that is set, even one that looks like a flag itself."""
    return [word for v in values if v for word in ([f"{flag}={v}"] if v.startswith("-") else [flag, v])]


def command(script: str, *arguments: str) -> str:
    """A command to paste that starts `script` the way this run was started."""
    if launcher:
        words = [*launcher, script.replace("_", "-")]
    else:
        words = ["python3", os.path.join(os.path.dirname(sys.argv[0]), f"{script}.py")]
    return " ".join(map(display.shell_word, [*words, *arguments]))


def output_file() -> str | None:
    """The file that standard output was sent to with >, where the system tells."""
    path = os.path.realpath("/dev/stdout")
    is_new_file = os.path.isfile(path) and not os.path.getsize(path) and not path.startswith("/dev/fd/")
    return path if is_new_file and not os.path.sameopenfile(1, 2) else None


def write(text: str) -> None:
    """Write to standard output, in UTF-8 whatever the locale, and fail now if it is full or closed."""
    if sys.stdout is None:
        raise common.Error("standard output is closed, so the result could not be reported.")
    try:
        _write_all(1, text)
    except OSError as error:
        raise common.Error(f"standard output: {error.strerror}, so the result could not be reported.") from None


def _write_all(descriptor: int, text: str) -> None:
    data = memoryview(text.encode())
    while data:
        data = data[os.write(descriptor, data) :]


def say(lines: Iterable[str], prose: bool = False) -> None:
    """Lines for the person, on standard error. Whatever a line quotes, it stays one line."""
    text = "".join(display.visible(line, prose) + "\n" for line in lines)
    try:
        if sys.stderr is not None:
            _write_all(2, Progress.erase() + text)
    except OSError:
        pass  # the exit code and standard output still carry the result


def as_json(document: object) -> str:
    return display.escape_hidden_in_json(_indented(document, "\n")) + "\n"


def _indented(value: Any, margin: str) -> str:
    """What json.dumps gives with indent=2 and sorted keys. Its own indenting is a third as fast before Python 3.14."""
    inner = margin + "  "
    if isinstance(value, dict) and value:
        members = [
            f"{_quoted(key)}: {_quoted(item) if type(item) is str else _indented(item, inner)}"
            for key, item in sorted(value.items())
        ]
        return f"{{{inner}{f',{inner}'.join(members)}{margin}}}"
    if isinstance(value, (list, tuple)) and value:
        members = [_quoted(item) if type(item) is str else _indented(item, inner) for item in value]
        return f"[{inner}{f',{inner}'.join(members)}{margin}]"
    return str(value).lower() if isinstance(value, int) else json.dumps(value, ensure_ascii=False)  # bool is an int


def report(document: object, lines: Iterable[str], exit_code: int) -> int:
    """The JSON document on standard output, then the summary on standard error."""
    write(as_json(document))
    say(lines)
    return exit_code


class Progress:
    """A status line on a terminal, once work has taken a second."""

    _on_screen = False

    def __init__(self, label: str) -> None:
        self.label = display.visible(label)
        self.due = time.monotonic() + 1 if os.isatty(2) else float("inf")

    def show(self, done: int, total: int = 0) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + 0.2
            amount = f"{100 * done // total}%" if total else f"{done:,}"
            _write_all(2, f"{Progress.erase()}{self.label}: {amount}")
            Progress._on_screen = True

    @staticmethod
    def erase() -> str:
        was_on_screen, Progress._on_screen = Progress._on_screen, False
        return "\r\x1b[K" if was_on_screen else ""


def _start_again_in_utf8() -> None:
    """In an ASCII locale Python garbles every other character of an argument or a path."""
    flags = ["-E"] * sys.flags.ignore_environment + ["-s"] * sys.flags.no_user_site
    spec = sys.modules["__main__"].__spec__
    program = ["-m", spec.name] if spec else sys.argv[:1]
    os.execv(sys.executable, [sys.executable, *flags, "-X", "utf8", *program, *sys.argv[1:]])


def run(main: Callable[[], int]) -> NoReturn:
    """Run a script. Faults not named here reach the last resort in __init__.py, which also exits 2."""
    if sys.getfilesystemencoding() == "ascii":
        _start_again_in_utf8()
    gc.disable()  # the scripts make no cycles worth collecting, and large inputs parse far faster
    try:
        exit_code = main()
    except common.Error as error:
        first, *rest = error.args
        say([f"ERROR: {first}", *rest])
        exit_code = common.USAGE
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, (str, bytes)) else ""
        say([f"ERROR: {place}{error.strerror or error}. {_FIXES.get(type(error), 'Put that right and run it again.')}"])
        exit_code = common.USAGE
    os._exit(exit_code)  # nothing is buffered, and the interpreter's tidying up is a tenth of a small run
