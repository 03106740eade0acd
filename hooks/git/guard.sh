# shellcheck shell=sh
# Runs tagout from TAGOUT_BIN, the path that `tagout init` recorded, or PATH. Without it, does nothing.
tagout_dir=${GIT_DIR:-.git} tagout_bin=
case $tagout_dir in */.git/*modules/*) [ -d "$tagout_dir/tagout" ] || tagout_dir=${tagout_dir%%/.git/*}/.git ;; esac
if [ -f "$tagout_dir/commondir" ]; then tagout_dir=$tagout_dir/../..; fi
if [ -r "$tagout_dir/tagout/binary" ]; then IFS= read -r tagout_bin <"$tagout_dir/tagout/binary" || :; fi
if [ -x "${TAGOUT_BIN:-}" ]; then tagout_bin=$TAGOUT_BIN; elif [ ! -x "$tagout_bin" ]; then tagout_bin=tagout; fi
# A rebase makes the commits that it only replays without `git commit`, which would have set this date.
if [ -z "${GIT_AUTHOR_DATE:-}${TAGOUT_PROBE:-}" ] && [ -d "${GIT_DIR:-.git}/rebase-merge" ] && [ "${0##*/}" != pre-applypatch ]; then :
elif command -v "$tagout_bin" >/dev/null 2>&1; then "$tagout_bin" hook @NAME@ "$@" || @ON_FAILURE@
elif [ -r "$tagout_dir/tagout/binary" ] && [ "${0##*/}" = pre-commit ]; then echo "tagout: this commit is not guarded, because the binary has gone. Install it, and run 'tagout init'." >&2; fi
if [ -n "${TAGOUT_PROBE:-}" ]; then exit 0; fi
