#!/usr/bin/env bash
# Three agents, each in a worktree: seen from the main checkout, warned of two conflicts, and landed in turn.
set -euo pipefail
# shellcheck source=examples/scratch.sh
. "$(dirname "$0")/scratch.sh"

printf 'TIMEOUT = 10\n\n\ndef make_str(value):\n    return str(value)\n' >util.py
printf 'import util\n' >report.py
printf '# Notes\n' >NOTES.md
git add -A
git commit -qm Start
tagout init >/dev/null

# work AGENT REASON FILE COMMAND: the agent changes a file in its own worktree.
work() {
    [ -d "../$1" ] || git worktree add -q -b "$1-branch" "../$1"
    (cd "../$1" && export TAGOUT_AGENT=$1 && tagout reserve "$3" --reason "$2" && sh -c "$4" && tagout release --all) >/dev/null
}
work ann 'a longer timeout' util.py "perl -pi -e 's/10/30/' util.py"
work bob 'a better name' util.py "perl -pi -e 's/make_str/to_text/; s/10/5/' util.py"
work cat 'print the report' report.py "echo 'print(util.make_str(1))' >> report.py"

say 'Nothing is committed yet, and the main checkout sees it all'
as human 0 'tagout status'
as human 3 'tagout forecast'

say 'Bob leaves the timeout alone, and keeps the old name working'
work bob 'a better name' util.py "perl -pi -e 's/= 5/= 10/' util.py; printf '\\n\\ndef make_str(value):\\n    return to_text(value)\\n' >> util.py"
as human 0 'tagout forecast'
for agent in ann bob cat; do
    as "$agent" 0 "cd ../$agent && tagout commit -m 'The work of $agent' && tagout leave"
done

say 'They land one at a time, each checked on top of the last. Your own uncommitted line stays'
echo 'Still typing' >>NOTES.md
as human 0 "tagout land ann bob cat --check 'grep -q \"def make_str\" util.py' --remove"
as human 0 'tagout blame util.py'
as human 0 'grep -q typing NOTES.md && git status --short && git log --format=%s'
