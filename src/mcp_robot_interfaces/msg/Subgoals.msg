Subgoal[] subgoals
