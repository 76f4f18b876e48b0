"""The lifecycle nodes of the pipeline, and what all nodes share."""
