# shellcheck shell=bash
# Sourced by the steps that run JavaScript, after scripts/lib.sh.

# Puts Node 22 or later on PATH: the machine's, else conda-forge's, else the npm registry's.
need_node() {
    local version=22.22.3 home="${tools:?}/node22"
    PATH="$home/bin:$home/node_modules/.bin:$PATH"
    if node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
        return
    elif command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$home" --channel conda-forge "nodejs=$version"
    else
        need npm npm node
        npm install --silent --no-audit --no-fund --prefix "$home" "node@$version"
    fi
    hash -r
}

# need_modules FOLDER installs what its lock file names, unless that is there already.
need_modules() {
    need_node
    if ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed"; then
        # Unlike `npm ci`, this accepts a lock file that lacks other platforms' optional packages.
        (cd "$1" && npm install --no-save --silent --ignore-scripts --no-audit --no-fund)
        cp "$1/package-lock.json" "$1/node_modules/.installed"
    fi
}
