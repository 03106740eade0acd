#!/usr/bin/env bash
# Three workers do a dozen tasks that depend on one another. One attempt fails and one worker dies, each
# task gets its own commit, and then one bad task is taken out by its id.
set -euo pipefail
# shellcheck source=examples/scratch.sh
. "$(dirname "$0")/scratch.sh"

# field NAME: the first such text in the JSON on standard input.
field() { grep -o "\"$1\":\"[^\"]*\"" | head -n 1 | cut -d '"' -f 4; }
boss() { tagout --agent boss "$@"; }

# It runs in a shell of its own, whose death tagout takes for the worker's.
worker() {
    tagout join "$1" >/dev/null
    while :; do
        if ! claim=$(tagout --json task claim --wait 1s); then
            case $claim in *'"in_progress":0,"waiting":0'*) return ;; *) continue ;; esac
        fi
        token=$(field lease_token <<<"$claim") id=$(field id <<<"$claim") name=$(field name <<<"$claim")
        case $claim in *'"left_behind":["'*)
            echo "$1: takes out what an earlier attempt at $id left"
            tagout revert --turn "$id" --include-uncertain >/dev/null
            ;;
        esac
        tagout reserve "$name.txt" CHANGELOG --reason "$name" --wait 1m >/dev/null 2>&1
        echo "the $name" >"$name.txt"
        case $name/$claim in
        parser/*'"attempts":1,'*)
            tagout release --all >/dev/null
            echo "$1: $(tagout task fail "$token" --requeue --error 'the tests fail' | head -n 1)"
            continue
            ;;
        cache/*'"attempts":1,'*)
            tagout record "$name.txt" >/dev/null
            echo "$1: dies in the middle of $id"
            kill -9 $$
            ;;
        esac
        echo "- Add the $name" >>CHANGELOG
        tagout commit -m "Add the $name" >/dev/null 2>&1
        tagout release --all >/dev/null
        echo "$1: $(tagout task complete "$token")"
    done
}

echo '# Changes' >CHANGELOG
git add -A
git commit -qm Start
tagout init >/dev/null

say 'The boss queues the work'
for name in schema lexer logger config; do boss task push "$name"; done
boss task push parser --after task-2
boss task push cache --after task-1 task-4
boss task push checker --after task-5
boss task push telemetry --after task-3
boss task push server --after task-6 task-7
boss task push client --after task-1
boss task push manual --after task-9 task-10
boss task push installer --after task-11

say 'Three workers take it'
export -f worker field
for name in ann bob cat; do bash -euc "worker $name; exit" & done
wait 2>/dev/null

say 'The boss has heard of the failure and the death'
boss inbox

say 'Each task has its commit'
git --no-pager log --format='%h %s (%(trailers:key=Task,valueonly,separator=%x2C))'
[ "$(git log --format='%(trailers:key=Task)' | sort -u | grep -c task-)" -eq 12 ]
[ -z "$(git status --porcelain)" ]

say 'Nobody wanted the telemetry, so its task is taken out'
boss revert --turn task-8
boss commit -m 'Take out the telemetry'
[ ! -e telemetry.txt ]
[ -z "$(git status --porcelain)" ]
[ "$(grep -c 'Add the' CHANGELOG)" -eq 11 ]
say 'The other eleven stand'
