"""Episodes, hindsight labels, datasets and the checks of policies. Nothing here imports LeRobot or torch."""
