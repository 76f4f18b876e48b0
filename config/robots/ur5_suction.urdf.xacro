<!-- A UR5 with a vacuum gripper of our own design: an ejector, a tube and one bellows cup of 50 mm. -->
<robot name="ur5_suction" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find example-robot-data)/robots/ur_description/urdf/ur5_robot.urdf"/>

  <xacro:macro name="barrel" params="name start length radius mass">
    <link name="${name}">
      <inertial>
        <mass value="${mass}"/>
        <inertia ixx="${mass * (radius**2 / 4 + length**2 / 12)}" iyy="${mass * (radius**2 / 4 + length**2 / 12)}"
                 izz="${mass * radius**2 / 2}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual><geometry><cylinder length="${length}" radius="${radius}"/></geometry></visual>
      <collision><geometry><cylinder length="${length}" radius="${radius}"/></geometry></collision>
    </link>
    <joint name="${name}_joint" type="fixed">
      <parent link="tool0"/>
      <child link="${name}"/>
      <origin xyz="0 0 ${start + length / 2}"/>
    </joint>
  </xacro:macro>

  <xacro:barrel name="ejector" start="0" length="0.06" radius="0.035" mass="0.5"/>
  <xacro:barrel name="tube" start="0.06" length="0.1" radius="0.01" mass="0.06"/>
  <!-- This is the cup with its bellows fully compressed. -->
  <xacro:barrel name="suction_cup" start="0.16" length="0.02" radius="0.025" mass="0.03"/>
</robot>
