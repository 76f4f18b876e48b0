"""The verifier and the adapter, as another ROS node calls them."""

from mcp_robot.contracts import calls
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot_ros.clients import ActionClient
from tests.core.safety.checks.support import turned
from tests.support.core import READY, bodies_of, move_chunk, snapshot_of
from tests.support.stack import eventually

CHUNK = move_chunk(bodies_of(), [0.1, 0.5], [READY, turned(j1=0.1)])


def answered(client, call):
    """Asks until the server, which may not have discovered this client yet, gives a refusal of its own."""
    eventually(client.is_ready, "the action server")
    try:
        client(call, 2.0)
    except Refusal as refused:
        return "did not answer" not in str(refused)


def gate_of(stack):
    """A function that returns a certificate, and the client that has one executed."""
    verify, execute = (ActionClient(stack.ros, action) for action in (endpoints.VERIFY, endpoints.EXECUTE))
    eventually(lambda: answered(verify, calls.Verify(chunks=(), snapshot=snapshot_of(bodies_of()))), "the verifier")
    eventually(lambda: answered(execute, calls.Execute(certificate_id="")), "the adapter")

    def certify(chunk=CHUNK, snapshot=None):
        snapshot = snapshot or stack.ros.call(endpoints.GET_SNAPSHOT, calls.GetSnapshot())
        return verify(calls.Verify(chunks=(chunk,), snapshot=snapshot, certify=True)).certificate_id

    return certify, execute
