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
# as AGENT EXIT_CODE COMMAND: shows the command, runs it, and stops at any other exit code.
as() {
    local code=0
    printf '%s$ %s\n' "$1" "$3"
    TAGOUT_AGENT=$1 sh -c "$3" 2>&1 || code=$?
    [ "$code" -eq "$2" ] || { echo "That should have exited with $2, not $code." && exit 1; }
}

git init -q "$scratch/repo"
cd "$scratch/repo" || exit
git config user.name Example
git config user.email example@example.com
