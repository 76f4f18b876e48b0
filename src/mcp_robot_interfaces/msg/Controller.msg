string code  # WebAssembly text
string interface  # joint_velocity, joint_position, tool_twist or body_twist
uint8[] parameters  # what the controller reads through config.get_copy
float64 max_duration  # robot time, s
float64 rehearsal_duration  # robot time, s
string[<=1] group  # the arm that it drives; needed only where several could be
