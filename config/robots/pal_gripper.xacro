<!-- The four-bar gripper of PAL's TIAGo Pro. The meshes, masses and pivots are those of example-robot-data.
     It goes on the link `flange`, turned by `flange_rpy` so that z points out of the hand. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="meshes" value="package://example-robot-data/robots/tiago_pro_description/meshes/pal_pro_gripper"/>
  <!-- How far the bars lean inwards when the gripper is closed, and how far they swing. -->
  <xacro:property name="lean" value="${radians(48)}"/>
  <xacro:property name="swing" value="${radians(46)}"/>

  <xacro:macro name="part" params="name mesh mass centre inertia">
    <link name="${name}">
      <inertial>
        <origin xyz="${centre}"/>
        <mass value="${mass}"/>
        <inertia ixx="${inertia}" iyy="${inertia}" izz="${inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual><geometry><mesh filename="${meshes}/${mesh}.stl"/></geometry></visual>
      <collision><geometry><mesh filename="${meshes}/${mesh}.stl"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:macro name="pivot" params="child parent xyz rpy follows">
    <joint name="${child}_joint" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="0 0 1"/>
      <limit lower="${min(follows * swing, 0)}" upper="${max(follows * swing, 0)}" velocity="2" effort="5"/>
      <xacro:unless value="${child == 'left_outer_bar'}">
        <mimic joint="left_outer_bar_joint" multiplier="${follows}"/>
      </xacro:unless>
    </joint>
  </xacro:macro>

  <xacro:macro name="finger" params="side y">
    <xacro:property name="rpy" value="${pi / 2} ${lean} ${y * pi / 2}"/>
    <xacro:part name="${side}_outer_bar" mesh="outer_finger" mass="0.016" centre="0 0.014 0" inertia="5e-6"/>
    <xacro:part name="${side}_inner_bar" mesh="inner_finger" mass="0.019" centre="0 0.025 0" inertia="5e-6"/>
    <xacro:part name="${side}_finger" mesh="fingertip" mass="0.034" centre="0 0.012 0" inertia="1e-5"/>
    <xacro:pivot child="${side}_outer_bar" parent="palm" xyz="0 ${y * 0.0288} 0.0743" rpy="${rpy}" follows="1"/>
    <xacro:pivot child="${side}_inner_bar" parent="palm" xyz="0 ${y * 0.013977} 0.078832" rpy="${rpy}" follows="1"/>
    <xacro:pivot child="${side}_finger" parent="${side}_inner_bar" xyz="0 0.05 0" rpy="0 0 ${lean}" follows="-1"/>
  </xacro:macro>

  <xacro:part name="palm" mesh="base_link_tc" mass="0.35" centre="0 0 0.047" inertia="3e-4"/>
  <joint name="palm_joint" type="fixed">
    <parent link="${flange}"/><child link="palm"/><origin rpy="${flange_rpy}"/>
  </joint>
  <xacro:finger side="left" y="-1"/>
  <xacro:finger side="right" y="1"/>
</robot>
