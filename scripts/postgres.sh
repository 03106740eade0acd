#!/usr/bin/env bash
# A scratch PostgreSQL server on loopback, for tests and benchmarks.
#
#   scripts/postgres.sh install           install PostgreSQL if it is missing
#   scripts/postgres.sh create DIR        make a server in the empty folder DIR
#   scripts/postgres.sh copy DIR FROM     the same but quicker, from a server that has never been started
#   scripts/postgres.sh start DIR         start it, and print its URL
#   scripts/postgres.sh stop DIR [MODE]   MODE is fast, or immediate for a crash
#   scripts/postgres.sh sql DIR TEXT      run SQL as the superuser, and print the rows
#
# The URL logs in as an ordinary role that owns its database and has a password.
set -euo pipefail
cd "$(dirname "$0")/.."

password=scratch-Passw0rd

find_programs() {
    local candidate
    for candidate in "$(pg_config --bindir 2>/dev/null)" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin \
        /opt/homebrew/opt/postgresql@*/bin /usr/local/opt/postgresql@*/bin; do
        if [ -x "$candidate/initdb" ]; then
            bin=$candidate
            return
        fi
    done
    return 1
}

# PostgreSQL refuses to run as root.
as_owner() {
    if [ "$(id -u)" -eq 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

create() {
    [ "$(id -u)" -ne 0 ] || chown nobody "$dir"
    # A language's collation, as most servers have, would show a query that relies on byte order.
    local collation=()
    if "$bin/initdb" --help | grep -q -e --icu-locale; then collation=(--locale-provider=icu --icu-locale=en-US); fi
    as_owner "$bin/initdb" --pgdata "$dir/data" --username admin --encoding UTF8 --no-locale --no-sync \
        ${collation[@]+"${collation[@]}"} --auth-local trust --auth-host scram-sha-256 >/dev/null
    cat >>"$dir/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
max_connections = 200
shared_buffers = 64MB
password_encryption = 'scram-sha-256'
CONF
    as_owner "$bin/postgres" --single -F -c log_checkpoints=off -D "$dir/data" postgres >/dev/null <<SQL
CREATE ROLE fleet LOGIN PASSWORD '$password'
CREATE DATABASE fleet OWNER fleet
SQL
}

copy() {
    [ "$(id -u)" -ne 0 ] || chown nobody "$dir"
    cp -Rp "$1/data" "$dir/data"
}

# A server keeps its port over restarts. The first start picks one below the ephemeral range.
start() {
    local port
    for _ in 1 2 3 4 5; do
        port=$(cat "$dir/port" 2>/dev/null || echo $((20000 + RANDOM % 12000)))
        if as_owner "$bin/pg_ctl" start --silent --pgdata "$dir/data" --log "$dir/log" --timeout 120 \
            --options "-p $port -k '$dir'" </dev/null >/dev/null 2>&1; then
            echo "$port" >"$dir/port"
            echo "postgres://fleet:$password@127.0.0.1:$port/fleet"
            return
        fi
        sleep 0.2
    done
    cat "$dir/log" >&2
    return 1
}

action=${1:-}
if [ "$action" = install ]; then
    . scripts/lib.sh
    find_programs || install_packages postgresql postgresql@17
    exit
fi
if [ $# -lt 2 ]; then
    sed -n '2,/^set /s/^# \{0,1\}//p' scripts/postgres.sh >&2
    exit 2
fi
if ! find_programs; then
    echo "PostgreSQL is not installed. Run: scripts/postgres.sh install" >&2
    exit 1
fi
dir=$(cd "$OLDPWD" && cd "$2" && pwd)
case $action in
create) create ;;
copy) copy "$(cd "$OLDPWD" && cd "$3" && pwd)" ;;
start) start ;;
stop) as_owner "$bin/pg_ctl" stop --silent --pgdata "$dir/data" --timeout 120 --mode "${3:-fast}" ;;
sql) "$bin/psql" -XAtq -v ON_ERROR_STOP=1 --host "$dir" --port "$(cat "$dir/port")" --username admin fleet --command "$3" ;;
*)
    echo "There is no action named $action." >&2
    exit 2
    ;;
esac
