"""Models of what befalls the objects that a robot grips, carries, pushes, pours and lets go."""
