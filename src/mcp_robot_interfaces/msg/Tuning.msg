int64 first_tick
uint8[] parameters
