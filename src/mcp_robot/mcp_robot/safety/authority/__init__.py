"""Decides who may move the robot, by certificates, leases, the interlock and stops."""
