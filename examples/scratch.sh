# shellcheck shell=bash
# What the examples start with: it builds tagout, unless TAGOUT_BIN names a binary, and enters a scratch repository.
source=$(cd "$(dirname "$0")/.." && pwd)
if [ -z "${TAGOUT_BIN:-}" ]; then
    cargo build --locked --manifest-path "$source/Cargo.toml" --target-dir "$source/target"
    TAGOUT_BIN=$source/target/debug/tagout
fi

# None of your own settings, hooks or agent variables take part.
if [ -z "${scratch:-}" ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/bin"
    ln -s "$TAGOUT_BIN" "$scratch/bin/tagout"
    env -i scratch="$scratch" TAGOUT_BIN="$TAGOUT_BIN" HOME="$scratch" PATH="$scratch/bin:$PATH" GIT_CONFIG_NOSYSTEM=1 \
        "$BASH" "$source/examples/$(basename "$0")"
    exit
fi

say() { printf '\n# %s\n' "$*"; }

git init -q "$scratch/repo"
cd "$scratch/repo"
git config user.name Example
git config user.email example@example.com
