#!/usr/bin/env bash
# Pins each .in file, with hashes, in the .txt file beside it. Needs uv.
# Arguments go to uv, for example --upgrade.
set -euo pipefail
cd "$(dirname "$0")"

pin() {
  uv pip compile --quiet --generate-hashes --no-header --no-annotate \
    --python-version 3.12 --python-platform x86_64-manylinux_2_36 \
    "$1.in" --output-file "$1.txt" "${@:2}"
}

for name in runtime ros-wheels dev peers robosuite uv lerobot; do pin "$name" "$@"; done
pin lerobot-oldest --no-deps "$@"
