#!/usr/bin/env bash
# The tests whose markers match $1, but for the installs. Those that start a stack mostly wait for a robot, so the others use the idle time.
set -uo pipefail

report=$(mktemp)
chrt --idle 0 python -m pytest -p no:cacheprovider --timeout 1800 -m "$1" --ignore tests/system >"$report" 2>&1 &
others=$!
trap 'kill "$others" 2>/dev/null; rm -f "$report"' EXIT

python -m pytest -m "$1" tests/system --ignore tests/system/install
with_a_stack=$?
wait "$others"
without=$?
cat "$report"
exit $((with_a_stack || without))
