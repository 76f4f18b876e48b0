# What the running controller has been given. Playing it back rebuilds the controller's own state.
string lease_id
Controller controller  # its code only on the first page
Tuning[] tunings
uint8[] states  # little-endian doubles, a row of state channels for the start function, then each tick
bool is_last  # no later tick has run
