#!/bin/sh
# Run the real-client tests in the sandbox. Arguments go to unittest: run.sh test_hook.SameBatch -v
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
version=$(sed -n 's/^CLIENT_VERSION = "\([^"]*\)".*/\1/p' "$checkout/verifier/open_duo/claude_code/__init__.py")

if [ "$(uname -s)" != Linux ] || [ "$(id -u)" != 0 ]; then
    echo "The sandbox needs Linux, and root to make its namespaces." >&2
    exit 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 2' INT TERM

prefix=${OPEN_DUO_CLIENT:-$scratch/client}
if [ ! -d "$prefix/node_modules" ]; then
    npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund "@anthropic-ai/claude-code@$version"
fi
client=$(find "$prefix/node_modules/@anthropic-ai" -maxdepth 2 -path '*/claude-code-linux-*/claude' | sort | head -n 1)
if [ -z "$client" ]; then
    echo "$prefix holds no Claude Code for Linux. Point OPEN_DUO_CLIENT at a new folder." >&2
    exit 2
fi

mkdir "$scratch/product" "$scratch/root"
for part in verifier skills tests; do
    [ ! -d "$checkout/$part" ] || cp -R "$checkout/$part" "$scratch/product/"
done

[ $# -gt 0 ] || set -- discover -v
env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin unshare --net --mount --pid --ipc --fork --kill-child \
    sh "$checkout/tests/client/sandbox.sh" "$scratch/root" "$client" "$scratch/product" python3 -u -m unittest "$@"
