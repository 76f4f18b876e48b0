"""Who may move the robot: certificates, leases, the interlock and stops."""
