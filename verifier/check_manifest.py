#!/usr/bin/env python3
"""Check the files of an unpacked zip against manifest.json.

The manifest comes with the files, so this detects damage, not a dishonest source.
Exit 0 all match, 1 a file is changed, missing or extra, 2 usage or unreadable input.
"""

from __future__ import annotations

import os

from open_duo import cli, common, display, files
from open_duo.fields import Fields

FOLDERS = ("skills", "verifier", "operator", "fixtures")


def main() -> int:
    parser = cli.Parser("check_manifest", __doc__, "")
    here = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    parser.add_argument("folder", nargs="?", default=here, help="the unpacked zip; by default, this script's own")
    parser.add_argument("--update", action="store_true", help="rewrite the manifest from the files: for maintainers")
    args = parser.parse_args()

    path = os.path.join(args.folder, "manifest.json")
    if not os.path.exists(path):
        raise common.Error(f"{path}: no such file. Name the folder of an unpacked zip; pip installs no manifest.")
    manifest = Fields(common.read_json(path), path)
    listed, actual = manifest.get("sha256", dict), digests(args.folder)
    differences = {
        "changed": sorted(name for name in listed.keys() & actual if listed[name] != actual[name]),
        "missing": sorted(listed.keys() - actual),
        "extra": sorted(actual.keys() - listed),
    }
    lines = [f"- {how}: {name}" for how, names in differences.items() for name in names]

    if args.update:
        files.write_new(path, cli.as_json({**manifest.members, "sha256": actual}).encode(), replace=True)
        return cli.report({"verdict": "UPDATED", **differences}, [f"UPDATED: {path}", *lines], common.OK)
    if lines:
        lines = ["MISMATCH: these are not the files that the manifest lists.", *lines, "Unpack the zip again."]
        return cli.report({"verdict": "MISMATCH", **differences}, lines, common.TAMPER)
    lines = [f"MATCH: {display.count(len(actual), 'file')}, each as {path} lists it."]
    return cli.report({"verdict": "MATCH", **differences}, lines, common.OK)


def digests(root: str) -> dict[str, str]:
    def stop(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # a missing folder shows as its missing files
            raise error

    found = {}
    for top in FOLDERS:
        for folder, subfolders, names in os.walk(os.path.join(root, top), onerror=stop):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            for path in (os.path.join(folder, name) for name in names + subfolders):
                name = os.path.relpath(path, root).replace(os.sep, "/")
                if os.path.islink(path) or not (os.path.isfile(path) or os.path.isdir(path)):
                    found[name] = "not a regular file"
                elif os.path.isfile(path):
                    with open(path, "rb") as file:
                        found[name] = files.sha256_of(file)
    return found


if __name__ == "__main__":
    cli.run(main)
