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
  <!-- The supervisor replaces a dead node only once its lease has run out. The default is 20 s. -->
  <participant profile_name="short_lease" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseDuration>
            <sec>5</sec>
          </leaseDuration>
          <leaseAnnouncement>
            <sec>1</sec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
