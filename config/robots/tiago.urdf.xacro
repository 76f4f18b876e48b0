<!-- A TIAGo with the four-bar gripper of PAL's TIAGo Pro. -->
<robot name="tiago" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find example-robot-data)/robots/tiago_description/robots/tiago_no_hand.urdf"/>
  <xacro:property name="flange" value="wrist_ft_tool_link"/>
  <xacro:property name="flange_rpy" value="0 ${pi / 2} 0"/>
  <xacro:include filename="pal_gripper.xacro"/>
</robot>
