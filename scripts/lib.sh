# shellcheck shell=bash
# Sourced by the steps, which run from the repository's root.

# Where the steps install the tools that they test with.
tools="$PWD/target/test-tools"
mkdir -p "$tools"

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

# Builds target/debug/tagout as the Rust tests do. `cargo build` would compile many crates a second time.
build_tagout() {
    cargo test --locked --quiet --test e2e --no-run
}
