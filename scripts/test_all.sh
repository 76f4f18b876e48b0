#!/usr/bin/env bash
# The tests whose markers match $1, but for the installs. Those that start a stack mostly wait for a robot, so the others use the idle time.
set -uo pipefail

WITH_A_STACK=(tests/stack tests/launch)

report=$(mktemp)
chrt --idle 0 python -m pytest -p no:cacheprovider --timeout 1800 -m "$1" --ignore tests/install "${WITH_A_STACK[@]/#/--ignore=}" >"$report" 2>&1 &
others=$!
trap 'kill "$others" 2>/dev/null; rm -f "$report"' EXIT

python -m pytest -m "$1" "${WITH_A_STACK[@]}"
with_a_stack=$?
wait "$others"
without=$?
cat "$report"
exit $((with_a_stack || without))
