"""An SROS2 policy that grants each node what it is seen to use in the graph, and no more."""

from collections import defaultdict
from collections.abc import Iterable
from xml.etree import ElementTree

from rclpy.node import Node

# This maps a policy's kind and verb, such as ("topics", "publish"), to the names that are allowed.
type Grants = dict[tuple[str, str], set[str]]

_ACTION_VERBS = {"request": "call", "reply": "execute"}


def grants_of(observer: Node, name: str, namespace: str) -> Grants:
    seen = {
        ("topics", "publish"): observer.get_publisher_names_and_types_by_node,
        ("topics", "subscribe"): observer.get_subscriber_names_and_types_by_node,
        ("services", "request"): observer.get_client_names_and_types_by_node,
        ("services", "reply"): observer.get_service_names_and_types_by_node,
    }
    grants: Grants = defaultdict(set, {key: set(dict(ask(name, namespace))) for key, ask in seen.items()})
    # A node that only cancels an action's goals keeps just that service.
    for verb, action_verb in _ACTION_VERBS.items():
        services = grants["services", verb]
        grants["actions", action_verb] = {s.partition("/_action/")[0] for s in services if s.endswith("/send_goal")}
    actions = grants["actions", "call"] | grants["actions", "execute"]
    for key in seen:
        grants[key] = {entry for entry in grants[key] if entry.partition("/_action/")[0] not in actions}
    return grants


def renamed(grants: Grants, name: str, pattern: str) -> Grants:
    """Replaces a node's name by a pattern in its grants. This is for a node whose name holds its process id."""
    changed = {key: {entry.replace(f"/{name}/", f"/{pattern}/") for entry in names} for key, names in grants.items()}
    return defaultdict(set, changed)


def anything_called(patterns: Iterable[str]) -> Grants:
    """Grants every topic and service that matches the patterns, and ROS's standard topics.

    This is for third-party nodes, which are confined to names of their own.
    """
    keys = (("topics", "publish"), ("topics", "subscribe"), ("services", "request"), ("services", "reply"))
    grants: Grants = defaultdict(set, {key: set(patterns) for key in keys})
    for verb in ("publish", "subscribe"):
        grants["topics", verb] |= {"/rosout", "/parameter_events"}
    grants["topics", "subscribe"] |= {"/tf", "/tf_static", "/clock"}
    return grants


def policy(namespace: str, roles: dict[str, list[Grants]]) -> str:
    """Returns the policy as XML, with one enclave below the namespace for each role."""
    root = ElementTree.Element("policy", version="0.2.0")
    enclaves = ElementTree.SubElement(root, "enclaves")
    for role, members in roles.items():
        enclave = ElementTree.SubElement(enclaves, "enclave", path=f"{namespace}/{role}")
        profiles = ElementTree.SubElement(enclave, "profiles")
        for grants in members:
            profile = ElementTree.SubElement(profiles, "profile", ns=namespace, node=role)
            for (kind, verb), names in sorted(entry for entry in grants.items() if entry[1]):
                listing = ElementTree.SubElement(profile, kind, {verb: "ALLOW"})
                for name in sorted(names):
                    ElementTree.SubElement(listing, kind.removesuffix("s")).text = name
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True)
