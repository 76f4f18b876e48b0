"""The one way to a vehicle's motors, for a navigator, a certified route and a controller alike."""
