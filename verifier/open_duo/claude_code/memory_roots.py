"""Turn --project DIR and PATH... into roots, as a store recorded them, and not as links lead now."""

from __future__ import annotations

import os

from .. import cli, common
from ..memory import places
from ..memory.places import Root
from .memory import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

    from ..memory.snapshots import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", action="store", default=[], metavar="PATH", help="any other memory file or folder"
    )
    parser.add_argument("--project", metavar="DIR", help="all that Claude Code could load when started in DIR")


def require_some(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    if not all(args.paths):
        parser.error("a PATH is empty")
    if not args.project and not args.paths:
        parser.error("name what holds the memory: --project DIR, a PATH, or both")


def as_arguments(args: argparse.Namespace) -> list[str]:
    return [*args.paths, *cli.option("--project", args.project)]


def resolve(args: argparse.Namespace, history: History) -> list[Root]:
    roots = [Root(*_resolve(Root.kind, path, history)) for path in args.paths]
    if args.project:
        path, named = _resolve(Project.kind, args.project, history)
        if (Project.kind, path) not in history.roots and not os.path.isdir(path):
            raise common.Error(f"--project: {args.project} is not a folder.")
        kept = {place.path for root in history.roots.values() for place in root.places if place.kept}
        is_first = all(kind != Project.kind for kind, _ in history.roots)
        roots.append(Project(path, named, None if is_first else kept | {root.path for root in roots}))
    return list({(root.kind, root.path): root for root in roots}.values())


def all_in(history: History) -> list[Root]:
    """Every root of a store, for looking only: nothing vouches for these paths."""
    return [(Project if root.kind == Project.kind else Root)(root.path, root.named) for root in history.roots.values()]


def _resolve(kind: str, given: str, history: History) -> tuple[str, str]:
    """The resolved path, and the name under which it was first captured."""
    named, real = os.path.abspath(given), places.resolved(given)
    # A link that has taken a root's place since is a change to report, not a way to somewhere else.
    for path in (named, places.real_name(given)):
        if recorded := history.roots.get((kind, path)):
            return path, recorded.named
    for recorded in history.roots.values():
        if (recorded.kind, recorded.named) == (kind, named) and recorded.path != real:
            raise common.Error(
                f"{given} led to {recorded.path} when it was captured, and now leads to {real}.",
                "Find out who changed the link, then name the one that you mean.",
            )
    recorded = history.roots.get((kind, real))
    return real, recorded.named if recorded else named
