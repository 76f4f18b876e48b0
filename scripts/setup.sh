#!/usr/bin/env bash
# Makes the Python environment and builds the workspace. A step's stamp is written only once the
# step is whole, so an interrupted set-up is simply run again.
set -euo pipefail

source "$ROOT/scripts/workspace.sh"
source "$ROOT/scripts/system_packages.sh"
source "$ROOT/scripts/find_python.sh"

LOG="$WORKSPACE/setup.log"
# The build starts Python hundreds of times, and each would compile its modules anew.
unset PYTHONDONTWRITEBYTECODE

logged() { "$@" >>"$LOG" 2>&1; }

fail_with_log() {
  tail -n 30 "$LOG" >&2
  die "$1 failed. The whole log is $LOG"
}

# The wheels' CMake files name folders of the machine that built them, and CMake stops on those.
forget_wheel_builder_paths() {
  { grep -rlZ --include='*.cmake' 'INTERFACE_INCLUDE_DIRECTORIES "/opt/python' "$VENV/share" || true; } |
    xargs -0 -r sed -i 's|INTERFACE_INCLUDE_DIRECTORIES "/opt/python[^"]*"|INTERFACE_INCLUDE_DIRECTORIES ""|'
}

# Most steps keep only one core busy, so those that nothing waits for run beside the others.
declare -A steps_beside
beside() {
  logged "${@:2}" &
  steps_beside[$!]=$1
}

wait_for_the_steps_beside() {
  local pid
  for pid in "${!steps_beside[@]}"; do wait "$pid" || fail_with_log "${steps_beside[$pid]}"; done
}

install_lists() {
  local list options=()
  for list in "$@"; do
    say "installing requirements/$list.txt"
    options+=(-r "$ROOT/requirements/$list.txt")
  done
  logged "$VENV/bin/python" -m pip install --require-hashes --no-deps --no-compile "${options[@]}" ||
    fail_with_log "installing the requirements"
}

make_environment() {
  local venv_options=(--clear)
  if ros_is_sourced; then venv_options+=(--system-site-packages); fi
  rm -rf "$WORKSPACE"/{environment.stamp,build,install}
  find_python
  say "making an environment with $PYTHON"
  logged "$PYTHON" -m venv "${venv_options[@]}" "$VENV" || fail_with_log "making the environment"
  install_lists runtime
}

complete_environment() {
  if ros_is_sourced; then
    install_lists dev
  else
    install_lists dev ros-wheels
    forget_wheel_builder_paths
  fi
  environment_fingerprint >"$WORKSPACE/environment.stamp"
}

compile_kernels() {
  enter_environment
  PYTHONPATH="$ROOT/src/mcp_robot" python -c 'from mcp_robot.kernels.native import ensure_built; ensure_built()'
}

# Some packages bring files that are not valid Python, which nothing imports.
compile_libraries() { "$VENV/bin/python" -m compileall -qq -x '/(tests|pip)/' "$VENV"/lib/python3.*/site-packages || true; }

ros_has_package() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"$AMENT_PREFIX_PATH"
  for prefix in "${prefixes[@]}"; do
    [[ "$prefix" != "$WORKSPACE/install"* && -f "$prefix/share/$1/package.xml" ]] && return 0
  done
  return 1
}

build_workspace() {
  local paths=("$ROOT/src") options=() stand_in
  enter_environment
  # Beside a sourced ROS, C++ programs such as rosbag2 may want our messages.
  ros_is_sourced || options+=("-DCMAKE_PROJECT_INCLUDE=$ROOT/scripts/without_cpp.cmake")
  for stand_in in "$ROOT"/src/compat/*/; do
    ros_has_package "$(basename "$stand_in")" || paths+=("$stand_in")
  done
  # A compiler that was killed can leave half a file that make takes for current.
  if [ -e "$WORKSPACE/building" ]; then rm -rf "$WORKSPACE"/{build,install}; fi
  touch "$WORKSPACE/building"
  say "building with colcon (the first build takes a few minutes)"
  cd "$ROOT"
  PYTHONUNBUFFERED=1 python -m colcon --log-base "$WORKSPACE/log" build --base-paths "${paths[@]}" \
    --build-base "$WORKSPACE/build" --install-base "$WORKSPACE/install" --merge-install --symlink-install \
    --cmake-args -DBUILD_TESTING=OFF -DCMAKE_SKIP_RPATH=ON "${options[@]}" \
    "-DPython3_EXECUTABLE=$VENV/bin/python" --no-warn-unused-cli 2>&1 |
    tee -a "$LOG" | { grep --line-buffered -E '^(Starting|Finished|Failed)' || true; } || fail_with_log "colcon build"
  rm "$WORKSPACE/building"
}

[ "$(uname -sm)" = "Linux x86_64" ] || ros_is_sourced ||
  die "the ROS wheels exist only for x86-64 Linux. Install ROS 2 Jazzy and source it first."

mkdir -p "$WORKSPACE"
touch "$ROOT/.workspace/COLCON_IGNORE"
exec 9>"$WORKSPACE/setup.lock"
if ! flock --nonblock 9; then
  say "waiting for another set-up of this checkout to finish"
  flock 9
fi

wanted_build=$(build_fingerprint)
if stamp_matches build "$wanted_build" && [ -x "$VENV/bin/python" ]; then exit 0; fi
rm -f "$WORKSPACE/build.stamp"
: >"$LOG"

ensure_system_packages
trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
if ! stamp_matches environment "$(environment_fingerprint)" || [ ! -x "$VENV/bin/python" ]; then make_environment; fi
say "compiling the kernels"
beside "compiling the kernels" compile_kernels
if [ ! -f "$WORKSPACE/environment.stamp" ]; then complete_environment; fi
beside "compiling the libraries" compile_libraries
build_workspace
# Each process would compile the sources anew wherever Python may not keep its bytecode.
logged python -m compileall -q "$ROOT/src" "$WORKSPACE/install" || fail_with_log "compiling the sources"
wait_for_the_steps_beside
echo "$wanted_build" >"$WORKSPACE/build.stamp"
say "done in $SECONDS s"
