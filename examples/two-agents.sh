#!/usr/bin/env bash
# Two agents share a checkout: a reservation, a blocked commit, a handover, a revert, and one file edited by both.
set -euo pipefail
# shellcheck source=examples/scratch.sh
. "$(dirname "$0")/scratch.sh"

cp -R "$source/src" .
cat >src/retry.rs <<'RUST'
const ATTEMPTS: u32 = 3;
const PAUSE_MS: u64 = 100;

pub fn gives_up(attempt: u32) -> bool {
    attempt >= ATTEMPTS
}
RUST
git add -A
git commit -qm base
as human 0 'tagout init --no-clients'

say 'Alice reserves over MCP. Her server runs for as long as this pipe is open.'
mkfifo "$scratch/requests" "$scratch/replies"
tagout --agent alice mcp <"$scratch/requests" >"$scratch/replies" &
exec 3>"$scratch/requests" 4<"$scratch/replies"
ask() { echo "{\"jsonrpc\":\"2.0\",\"id\":1,$1}" >&3 && read -r reply <&4; }
ask '"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"example","version":"1"}}'
echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&3
ask '"method":"tools/call","params":{"name":"reserve_files","arguments":{"patterns":["src/**/*.rs"],"reason":"retry for longer"}}'
reply=${reply#*\"text\":\"}
echo "alice> reserve_files: ${reply%%\"\}]*}" | tr -d '\134'
as alice 0 "sed -e 's/= 3/= 10/' -e /PAUSE_MS/d src/retry.rs >../edited && cp ../edited src/retry.rs"
as alice 0 'tagout record src/retry.rs'

say 'Bob is refused, and cannot commit her file either.'
as bob 3 "tagout reserve 'src/r*' --reason 'add a backoff'"
as bob 1 'git commit -am sweep'
as bob 1 'git commit -am sweep --no-verify'

say "Bob waits. Alice's turn ends, and he has the file at once."
as bob 0 "tagout reserve src/retry.rs --reason 'add a backoff' --wait 1m" >"$scratch/waited" &
waiting=$!
until tagout status | grep -q 'waits for'; do sleep 0.1; done
as alice 0 'tagout hook stop'
wait "$waiting"
cat "$scratch/waited"
as bob 0 "printf '\\npub fn backoff(attempt: u32) -> u64 {\\n    1 << attempt\\n}\\n' >>src/retry.rs"
as bob 0 'tagout release --all'
as human 0 'tagout blame src/retry.rs'

say "Reverting Alice brings back what she replaced and deleted, and leaves Bob's lines."
cp src/retry.rs ../both
as human 0 'tagout revert alice'
as human 0 'tagout blame src/retry.rs'
grep -q 'u32 = 3' src/retry.rs
grep -q PAUSE_MS src/retry.rs
grep -q backoff src/retry.rs

say 'Restoring undoes that, byte for byte.'
as human 0 'tagout restore'
as human 0 'cmp ../both src/retry.rs'

say "With a client's hooks nobody has to reserve. Carol and Dan edit one file, and commit apart."
as human 0 'git commit -qam "Retry for longer"'
edit carol src/retry.rs '= 10' '= 20'
edit dan src/retry.rs '1 << attempt' '2 << attempt'

say 'Only a real clash stops Dan. Carol hears what changed under her.'
edit dan src/retry.rs '= 20' '= 5'
edit carol src/retry.rs 'gives_up' 'is_exhausted'
grep -q '= 20' src/retry.rs
as dan 0 "tagout commit -m 'Back off faster'"
as carol 0 "tagout commit -m 'Try harder'"
as human 0 'git diff --exit-code'
