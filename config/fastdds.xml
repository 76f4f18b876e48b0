<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS settings for simulated stacks. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- A message that is sent just as two nodes discover each other is repeated only at the writer's
       next heartbeat. The default of 3 s would stall start-up and a new client's first call. -->
  <data_writer profile_name="prompt_repair" is_default_profile="true">
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>100000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
