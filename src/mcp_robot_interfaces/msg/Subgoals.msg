Subgoal[] subgoals
Subgoal[] later  # that can be planned only once these are done
