<!-- A UR5 with the four-bar gripper of PAL's TIAGo Pro. -->
<robot name="ur5_pal" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find example-robot-data)/robots/ur_description/urdf/ur5_robot.urdf"/>
  <xacro:property name="flange" value="tool0"/>
  <xacro:property name="flange_rpy" value="0 0 0"/>
  <xacro:include filename="pal_gripper.xacro"/>
</robot>
