#!/usr/bin/env bash
# Three agents in one checkout, from their prompts to three merged pull requests.
set -euo pipefail
# shellcheck source=examples/scratch.sh
. "$(dirname "$0")/scratch.sh"

printf 'retries = 3\nhost = "localhost"\ntimeout = 10\nport = 80\nlog = "info"\n' >app.toml
git checkout -q -b main
git add -A
git commit -qm Start
git init -q --bare -b main ../origin
git remote add origin ../origin
git push -qu origin main
git clone -q -c user.name=Reviewer -c user.email=reviewer@example.com ../origin ../host
tagout init >/dev/null

# prompt AGENT TEXT: the hook that Claude Code runs when you send a prompt.
prompt() {
    printf '%s> %s\n' "$1" "$2"
    echo "{\"session_id\":\"$1\",\"hook_event_name\":\"UserPromptSubmit\",\"prompt\":\"$2\"}" |
        TAGOUT_AGENT=$1 tagout hook claude >/dev/null
}
# host COMMAND: what a reviewer or a merge button does.
host() { (cd ../host && git fetch -q && sh -ec "$1") >/dev/null; }

say 'Each gets a prompt, and all three edit one file'
prompt alice 'Retry more often'
prompt bob 'Wait longer'
prompt carol 'Log everything'
edit alice app.toml 'retries = 3' 'retries = 500'
edit bob app.toml 'timeout = 10' 'timeout = 30'
edit carol app.toml 'info' 'debug'

say 'Each sends its own line to a branch'
as alice 0 "tagout commit -m 'Retry more often' --branch retries --push"
as bob 0 "tagout commit -m 'Wait longer' --branch timeout --push"
as human 0 'tagout status'

say "A reviewer changes Alice's line and squashes it in, while Carol is still at work"
host "git checkout -q retries; perl -pi -e 's/500/5/' app.toml; git commit -qam 'Five is enough'; git push -q"
host "git checkout -q main; git merge -q --squash retries; git commit -qm 'Retry more often'; git push -q"
as human 0 'tagout pull'
as human 0 'head -n 1 app.toml'
as carol 0 "tagout commit -m 'Log everything' --branch logging --push"

say 'The other two go in, with a merge commit and with a rebase'
host "git merge -q --no-ff origin/logging -m 'Log everything'; git push -q"
host "git cherry-pick origin/timeout; git push -q"
as human 0 'tagout pull'
as human 0 'tagout blame app.toml'
[ -z "$(git status --porcelain)" ]
echo 'All three are merged, and the checkout is clean.'
