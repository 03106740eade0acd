# shellcheck shell=sh
# A checkout that comes from no commit is a new worktree, which needs what `tagout init` gave the others.
case ${1:-x} in *[!0]*) ;; *)
    tagout_dir=$(git rev-parse --git-common-dir 2>/dev/null) || :
    if [ -r "$tagout_dir/tagout/binary" ]; then
        IFS= read -r tagout_bin <"$tagout_dir/tagout/binary" || :
        if [ -x "${TAGOUT_BIN:-}" ]; then tagout_bin=$TAGOUT_BIN; elif [ ! -x "$tagout_bin" ]; then tagout_bin=tagout; fi
        if command -v "$tagout_bin" >/dev/null 2>&1; then "$tagout_bin" init --new-worktree >/dev/null || :; fi
    fi
    ;;
esac
