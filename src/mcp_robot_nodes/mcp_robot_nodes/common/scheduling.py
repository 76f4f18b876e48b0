"""Real-time scheduling for the threads that a control tick waits for."""

import os

# Low among real-time priorities: ros2_control's own loop runs at 50.
_PRIORITY = 10


def set_realtime(wanted: bool, thread_id: int = 0) -> bool:
    """Of the calling thread by default. Returns whether it now has it, which needs the system's permission."""
    policy, priority = (os.SCHED_FIFO, _PRIORITY) if wanted else (os.SCHED_OTHER, 0)
    try:
        os.sched_setscheduler(thread_id, policy | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
    except OSError:
        return False
    return wanted
