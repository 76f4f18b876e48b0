# Where the workspace lives, whether it is current, and how to enter it. Sourced with ROOT set.

WORKSPACE="$ROOT/.workspace"
VENV="$WORKSPACE/venv"

say() { echo "mcp-robot setup: $*" >&2; }
die() { say "$*"; exit 1; }

ros_is_sourced() { [ "${ROS_DISTRO:-}" = jazzy ] && [ -n "${AMENT_PREFIX_PATH:-}" ] && [ -z "${MCP_ROBOT_ON_WHEELS:-}" ]; }

# Each kind of ROS has a workspace of its own, so that their libraries never mix.
if ros_is_sourced; then
  WORKSPACE="$WORKSPACE/system-ros"
  VENV="$WORKSPACE/venv"
fi

environment_fingerprint() {
  { echo "$ROOT"; cat "$ROOT"/requirements/{dev,ros-wheels,runtime}.txt; } | sha256sum
}

# Python modules and config/ are linked, not copied, so editing them needs no build. The kernels do.
build_fingerprint() {
  (
    cd "$ROOT"
    environment_fingerprint
    cat src/mcp_robot/mcp_robot/kernels/{*.py,*.cpp,planning/*.py}
    find config launch -type f -not -name '*.pyc' | LC_ALL=C sort
    find src colcon.meta -type f \( -name '*.msg' -o -name '*.srv' -o -name '*.action' -o -name package.xml \
      -o -name CMakeLists.txt -o -name setup.py -o -name setup.cfg -o -name colcon.meta \) -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
  ) | sha256sum
}

stamp_matches() { [ -f "$WORKSPACE/$1.stamp" ] && [ "$(cat "$WORKSPACE/$1.stamp")" = "$2" ]; }

ensure_workspace() {
  if ! stamp_matches build "$(build_fingerprint)" || [ ! -x "$VENV/bin/python" ]; then
    ROOT="$ROOT" bash "$ROOT/scripts/setup.sh"
  fi
}

enter_environment() {
  unset PYTHONHOME
  export VIRTUAL_ENV="$VENV" PATH="$VENV/bin:$PATH" MCP_ROBOT_CACHE="${MCP_ROBOT_CACHE:-$WORKSPACE/cache}"
  if ! ros_is_sourced; then
    # Another distribution may be sourced; none of it may reach the wheels.
    unset PYTHONPATH LD_LIBRARY_PATH COLCON_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
    export MCP_ROBOT_ON_WHEELS=1 ROS_DISTRO=jazzy RMW_IMPLEMENTATION=rmw_fastrtps_cpp
    export AMENT_PREFIX_PATH="$VENV" CMAKE_PREFIX_PATH="$VENV"
  fi
}

# ROS may bring a Pinocchio of its own, which is built for another NumPy.
put_ours_first() {
  local site
  site=$(echo "$VENV"/lib/python3.*/site-packages)
  export PYTHONPATH="$site/cmeel.prefix/${site#"$VENV/"}:$site${PYTHONPATH:+:$PYTHONPATH}"
  export LD_LIBRARY_PATH="$site/cmeel.prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

enter_workspace() {
  enter_environment
  if ! ros_is_sourced; then
    # The wheels would add their libraries themselves, but by starting each Python twice and shuffling the whole path.
    LD_LIBRARY_PATH=$VENV/lib$(printf ':%s' "$VENV"/lib/python3.*/site-packages/ros_*.libs)
    export LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
  fi
  set +u
  COLCON_CURRENT_PREFIX="$WORKSPACE/install" COLCON_PYTHON_EXECUTABLE="$VENV/bin/python" \
    source "$WORKSPACE/install/local_setup.sh"
  # Packages that were built from source on the wheels. They come first, so real messages replace the stand-ins.
  if [ -n "${MCP_ROBOT_ROS_OVERLAY:-}" ]; then
    [ -f "$MCP_ROBOT_ROS_OVERLAY/local_setup.sh" ] || die "MCP_ROBOT_ROS_OVERLAY names no install folder of colcon's"
    COLCON_CURRENT_PREFIX="$MCP_ROBOT_ROS_OVERLAY" COLCON_PYTHON_EXECUTABLE="$VENV/bin/python" \
      source "$MCP_ROBOT_ROS_OVERLAY/local_setup.sh"
  fi
  set -u
  if ros_is_sourced || [ -n "${MCP_ROBOT_ROS_OVERLAY:-}" ]; then put_ours_first; fi
}
