"""How objects are gripped and carried, and what they rest on."""
