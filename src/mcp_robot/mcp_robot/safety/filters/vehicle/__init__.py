"""The vehicle's safety filter, which every command passes: a navigator's, a certified route's or a controller's."""
