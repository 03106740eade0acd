# shellcheck shell=bash
# Sourced by the steps, which run from the repository's root.

# Where the steps install the tools that they test with.
tools="$PWD/target/test-tools"
mkdir -p "$tools"

# A step exits with this code where the system cannot run it. Under CI=true that is a failure.
# shellcheck disable=SC2034 # the scripts that source this file use it
cannot_run=77

# Many tests spend their time waiting for another process, so a thread for each core leaves cores idle.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 3))}

# install_packages DEBIAN_PACKAGES HOMEBREW_FORMULAE
install_packages() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    # shellcheck disable=SC2086 # each argument is a list of words
    if command -v apt-get >/dev/null; then
        ${as_root[@]+"${as_root[@]}"} apt-get update -qq
        ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $1 >/dev/null
    elif command -v brew >/dev/null; then
        brew install $2
    else
        echo "Install this and run again: $1" >&2
        return 1
    fi
}

# need PROGRAM DEBIAN_PACKAGES HOMEBREW_FORMULAE
need() {
    command -v "$1" >/dev/null || install_packages "$2" "$3"
}

# need_pypi NAME PACKAGE... installs those programs in $tools/NAME/bin.
need_pypi() {
    local folder=$tools/$1
    shift
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv python
        python3 -m venv --clear "$folder"
        "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
        echo "$*" >"$folder/installed"
    fi
}

# need_npm NAME PACKAGE... installs those in $tools/NAME/node_modules.
need_npm() {
    local folder=$tools/$1
    shift
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ]; then
        npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$@"
        echo "$*" >"$folder/installed"
    fi
}

need_python_tools() {
    need_pypi python pre-commit==4.7.0 prek==0.6.2 ruff==0.17.8 mypy==2.5.0 mfusepy==3.2.0
}

# Puts the programs that make and install the packages on PATH.
need_build_tools() {
    need_pypi build maturin==1.17.2 cargo-zigbuild==0.24.1 ziglang==0.17.1 uv==0.13.15
    PATH="$tools/build/bin:$PATH"
}

# need_conda NAME PACKAGE... installs those from conda-forge, in $tools/NAME/bin.
need_conda() {
    local folder=$tools/$1
    shift
    if ! command -v micromamba >/dev/null; then
        done_installing
        echo "This step needs $* from conda-forge. Install micromamba, and run again." >&2
        exit "$cannot_run"
    fi
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$folder"
        micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
        echo "$*" >"$folder/installed"
    fi
}

# Every step calls this once it has what it needs. `scripts/test all` first runs each step only
# this far, during the build.
done_installing() {
    [ -z "${TAGOUT_TEST_INSTALL_ONLY:-}" ] || exit 0
}

# Builds the Rust tests, and with them target/debug/tagout. `cargo build` would compile many crates
# a second time.
build_tagout() {
    cargo test --locked --quiet --no-run
}

# run_tests TARGET OPTIONS... runs some tests of `--lib` or `--test=e2e`. Cargo passes when a
# filter matches nothing, as it may after a rename, and this fails.
run_tests() {
    local target=$1 listed
    shift
    listed=$(cargo test --locked --quiet "$target" -- --list "$@")
    if [[ $listed != *": test"* ]]; then
        echo "No test matches: $*" >&2
        return 1
    fi
    cargo test --locked --quiet "$target" -- "$@"
}
