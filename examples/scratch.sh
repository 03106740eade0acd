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

# edit AGENT FILE OLD NEW: Claude Code's two hooks, and between them the edit unless the first denies it.
edit() {
    local call="\"session_id\":\"$1\",\"tool_name\":\"Edit\",\"tool_input\":{\"file_path\":\"$2\",\"old_string\":\"$3\",\"new_string\":\"$4\"}"
    local answer
    printf '%s> Edit %s: %s -> %s\n' "$1" "$2" "$3" "$4"
    answer=$(echo "{$call,\"hook_event_name\":\"PreToolUse\"}" | TAGOUT_AGENT=$1 tagout hook claude)
    if [[ $answer != *'"deny"'* ]]; then
        sed "s/$3/$4/" "$2" >../edited && cp ../edited "$2"
        answer=$(echo "{$call,\"hook_event_name\":\"PostToolUse\"}" | TAGOUT_AGENT=$1 tagout hook claude)
    fi
    [ -z "$answer" ] || printf '%b\n' "$(echo "$answer" | sed -E 's/.*"(tagout[ :]([^"\\]|\\.)*)".*/\1/')"
}

git init -q "$scratch/repo"
cd "$scratch/repo" || exit
git config user.name Example
git config user.email example@example.com
