cmake_minimum_required(VERSION 3.16)
project(mcp_robot_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Decompose.action
  action/Encode.action
  action/Execute.action
  action/Infer.action
  action/LoadPolicy.action
  action/MapMotion.action
  action/PlanActions.action
  action/Rehearse.action
  action/Run.action
  action/Stream.action
  action/Verify.action
  msg/ActionChunk.msg
  msg/ActionChunks.msg
  msg/Actions.msg
  msg/Arrival.msg
  msg/Attachment.msg
  msg/CameraImage.msg
  msg/ChunkSummary.msg
  msg/Clamp.msg
  msg/Clutter.msg
  msg/Command.msg
  msg/Controller.msg
  msg/ControllerStatus.msg
  msg/Detection.msg
  msg/Detections.msg
  msg/Intent.msg
  msg/Joined.msg
  msg/Lease.msg
  msg/Lens.msg
  msg/LoadedPolicy.msg
  msg/Location.msg
  msg/Margin.msg
  msg/Mesh.msg
  msg/NodeHealth.msg
  msg/Outcome.msg
  msg/Placement.msg
  msg/Plan.msg
  msg/Policy.msg
  msg/PolicyReport.msg
  msg/Pose.msg
  msg/Question.msg
  msg/RecorderStatus.msg
  msg/Redemption.msg
  msg/Rehearsal.msg
  msg/Request.msg
  msg/RobotState.msg
  msg/RunEvent.msg
  msg/RunResult.msg
  msg/SceneObject.msg
  msg/Sighting.msg
  msg/Snapshot.msg
  msg/StackHealth.msg
  msg/Status.msg
  msg/Subgoal.msg
  msg/Subgoals.msg
  msg/Tape.msg
  msg/Timing.msg
  msg/TracePoint.msg
  msg/Trajectory.msg
  msg/TrajectoryChunk.msg
  msg/TrajectoryChunks.msg
  msg/Travel.msg
  msg/Tuning.msg
  msg/TwinObject.msg
  msg/TwinState.msg
  msg/TwinTime.msg
  msg/VehicleState.msg
  msg/Verdict.msg
  msg/Violation.msg
  srv/AddObject.srv
  srv/Control.srv
  srv/Decide.srv
  srv/DeclareDetected.srv
  srv/Detect.srv
  srv/Flush.srv
  srv/GetController.srv
  srv/GetHealth.srv
  srv/GetImage.srv
  srv/GetPlan.srv
  srv/GetSnapshot.srv
  srv/GetTape.srv
  srv/HoldLease.srv
  srv/InjectFault.srv
  srv/Join.srv
  srv/Locate.srv
  srv/Look.srv
  srv/QueryTwin.srv
  srv/Redeem.srv
  srv/RemoveObject.srv
  srv/Retune.srv
  srv/SetParameters.srv
  srv/StepTwin.srv
  srv/WaitForRun.srv
  DEPENDENCIES action_msgs
)

# Each generated C++ file spends its time parsing the same headers, so one file per library is far
# quicker. The other libraries' files cannot be joined: their names clash.
option(UNITY_TYPESUPPORT "Compile some type support libraries as one file each" OFF)
foreach(support c cpp fastrtps_c fastrtps_cpp)
  set(target ${PROJECT_NAME}__rosidl_typesupport_${support})
  if(UNITY_TYPESUPPORT AND TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${target} PRIVATE -Wno-redundant-decls)
  endif()
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
