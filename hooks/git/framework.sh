#!/bin/sh
# The guard, as the pre-commit framework and prek run it. A teammate without tagout commits as usual.
recorded=$(cat "$(git rev-parse --git-common-dir)/tagout/binary" 2>/dev/null)
for tagout in "${TAGOUT_BIN:-}" "$recorded" "$(command -v tagout)" ~/.local/share/tagout/bin/tagout; do
    if [ -x "$tagout" ]; then exec "$tagout" hook pre-commit-framework; fi
done
