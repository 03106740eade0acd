#!/usr/bin/env bash
# The story at the top of the README: two agents in one file, their separate commits, and one taken out.
set -euo pipefail
# shellcheck source=examples/scratch.sh
. "$(dirname "$0")/scratch.sh"

# So that the commits get the same ids each time.
export GIT_AUTHOR_DATE='2026-01-01T00:00:00Z' GIT_COMMITTER_DATE='2026-01-01T00:00:00Z'
printf 'retries = 3\nhost = "localhost"\ntimeout = 10\n' >app.toml
git add -A
git commit -qm base
tagout init --no-clients >/dev/null

# What the hooks tell the agents is left out.
edit alice app.toml 'retries = 3' 'retries = 500' | sed -n 1p
edit bob app.toml 'timeout = 10' 'timeout = 30' | sed -n 1p
as bob 0 "tagout commit -m 'Wait longer'"
as alice 0 "tagout commit -m 'Try harder'"
for agent in alice bob; do TAGOUT_AGENT=$agent tagout hook stop >/dev/null; done
as human 0 'tagout revert alice'
as human 0 'tagout blame app.toml'
