"""A judge of harm: seeded scenes, a careless agent, and a referee that knows none of the product's rules."""
