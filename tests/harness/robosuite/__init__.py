"""robosuite's tasks as an outside judge. `simulator` and `description` run in its environment, and the rest in ours."""
