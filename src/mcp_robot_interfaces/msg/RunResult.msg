string id
string status
string[<=1] plan_id
string[<=1] command_digest
ChunkSummary[] chunks
Margin[] margins
Outcome[] outcomes
Violation[] violations
RobotState[<=1] state
bool cached
Rehearsal[<=1] rehearsal
ControllerStatus[<=1] controller
bool reproducible  # of its plan
PolicyReport[<=1] policy
Question[<=1] question  # nothing more moves until a person has answered it
string[] warnings  # about its record, such as that the journal could not be written
bool[<=1] verified  # with succeeded: a sensor has confirmed every effect
int64[<=1] repetitions  # that were completed, of a task with `repeat`
string[] unverified  # effects of earlier stages that no sensor could confirm
