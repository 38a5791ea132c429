"""Compare the memory on disk now with what a verified history says of it, and decide what may be put back."""

from __future__ import annotations

from .. import common
from . import changes, places, snapshots
from .places import Place, Places, Root
from .snapshots import History, Snapshot
from .survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Change:
    """`obstacle` says why the path cannot be put back, if it cannot."""

    def __init__(self, then: Snapshot, now: Snapshot, obstacle: str, shared: bool) -> None:
        self.path, self.then, self.now, self.obstacle, self.shared = then.path, then, now, obstacle, shared

    def as_json(self) -> common.Json:
        return {"path": self.path, "change": changes.word_for(self.then, self.now)}


class Scope:
    """One root. Writing needs a place that the checkpoint recorded and that the root could name by itself."""

    def __init__(self, root: Root, history: History) -> None:
        self.root, self.history = root, history
        recorded = _recorded_places(root, history)
        self.writable = Places(root.could_name([place for place in recorded if place.kept]))
        self._watched = [self.writable.all.get(p.key) or Place(p.path, p.holds, kept=False) for p in recorded]

    def survey(self) -> Survey:
        return Survey(self.root, also=self._watched)

    def has_memory_at(self, path: str, survey: Survey) -> bool:
        """Is this a memory file, or could it be one, or does it hold one now or at the checkpoint?"""
        recorded = (other for other in self.history.paths() if survey.places.concern(other, is_link=True))
        return bool(survey.places.covering(path)) or any(places.is_within(p, path) for p in (*survey.found, *recorded))

    def compare(self, survey: Survey) -> Iterator[Change]:
        for path in sorted({*survey.found, *self.history.paths()}):
            if path not in survey.found and not survey.places.concern(path, is_link=True):
                continue
            then = Snapshot(path, snapshots.GONE) if places.is_leftover(path) else self.history.latest(path)
            now = survey.snapshot(path)
            differs = now.differs_from(then) or path in survey.unread  # doubt counts as a change
            if differs and (path in survey.found or survey.would_have_found(then)):
                shared = any(place.shared for place in survey.places.covering(path, is_link=True))
                yield Change(then, now, self._obstacle(then, now), shared)
        for path, why in survey.unread.items():
            if path not in survey.found:
                unread = Snapshot(path, snapshots.DIGEST, digest=snapshots.UNREAD)
                yield Change(unread, unread, f"it could not be searched: {why}", shared=False)

    def _obstacle(self, then: Snapshot, now: Snapshot) -> str:
        if then.kind == snapshots.DIGEST:
            return "only its digest was recorded"
        is_link = snapshots.LINK in (then.kind, now.kind)
        # A file whose text was kept stays ours, even if a .git has been planted above it since.
        was_kept = then.kind == snapshots.FILE and self.writable.covering(then.path)
        if not was_kept and not self.writable.keep(then.path, is_link):
            return "it lies outside the places that the checkpoint keeps and this command names"
        return ""


def _recorded_places(root: Root, history: History) -> list[Place]:
    if recorded := history.roots.get((root.kind, root.path)):
        return recorded.places
    # One of a project's places, named as a PATH: the way to a folder that a setting no longer points to.
    for project in history.roots.values():
        for place in project.places:
            if root.kind == Root.kind and place.kept and place.path == root.path and place.holds in places.SHAPES:
                root.holds = place.holds
                return [place]
    captured = "; ".join(_as_given(*key) for key in history.roots) or "no memory files"
    wanted = _as_given(root.kind, root.named)
    raise common.Error(f"{wanted} was not captured before this checkpoint, which holds: {captured}")


def _as_given(kind: str, path: str) -> str:
    return f"the PATH {path}" if kind == Root.kind else f"--project {path}"
