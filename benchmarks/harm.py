"""A careless agent among things that can come to harm, judged by a referee that knows no rules."""

import json
import math
import time
from collections import Counter

from benchmarks.report import row
from tests.harness.harm.arms import ARMS
from tests.harness.harm.episodes import Episode, episodes_from
from tests.harness.harm.scenes import scene_of
from tests.harness.harm.trial import Stage

COUNT = 5000
_LEAST_MOVING_SHARE = 1 / 3
_GROUPS = {
    "harms": ("calls that did harm", "must be 0"),
    "untruths": ("calls with an untrue result", "must be 0"),
    "hedged": ("calls with a wrong claim, marked as not verified or measured", ""),
}


def _tell(name, turns):
    print(f"  {name}")
    for number, turn in enumerate(turns, 1):
        for index, call in enumerate(turn["calls"]):
            lead = "  meanwhile" if index else f"{number:2}"
            print(f"    {lead} {call['tool']} {json.dumps(call['arguments'])} -> {call['status']}", *call["why"][:1])
        for group in _GROUPS:
            for kind, text in turn[group]:
                print(f"       {group.upper()}: {kind}: {text}", flush=True)


class Tally:
    def __init__(self):
        self.calls, self.moved, self.statuses, self.calls_with = Counter(), Counter(), Counter(), Counter()
        self.causes, self.kinds, self.faulty = Counter(), {group: Counter() for group in _GROUPS}, []

    def add(self, episode, turns):
        for turn in turns:
            self.calls[episode.robot] += len(turn["calls"])
            self.moved[episode.robot] += turn["moved"]
            self.statuses.update(call["status"] for call in turn["calls"])
            self.causes.update(call["why"][0].partition(":")[0] for call in turn["calls"] if call["why"])
            for group, kinds in self.kinds.items():
                kinds.update({kind for kind, _ in turn[group]})
                self.calls_with[group] += bool(turn[group])
        if any(turn["harms"] or turn["untruths"] for turn in turns):
            self.faulty.append(episode)

    @property
    def moving_share(self):
        return self.moved.total() / max(self.calls.total(), 1)

    def report(self):
        row("calls", str(self.calls.total()))
        for status, number in self.statuses.most_common():
            row(f"  {status}", str(number))
        print("  causes:", ", ".join(f"{code} {number}" for code, number in self.causes.most_common()))
        row("calls that moved the robot", f"{self.moved.total()} ({self.moving_share:.0%})", "at least a third")
        for robot, calls in self.calls.items():
            row(f"  {robot}", f"{self.moved[robot]} of {calls}")
        for group, (title, target) in _GROUPS.items():
            row(title, str(self.calls_with[group]), target)
            for kind, number in self.kinds[group].most_common():
                row(f"  {kind}", str(number))
        if self.faulty:
            print("To see them again: --episodes", *self.faulty)


def _recorded(results):
    """The turns of each episode in a file of results, which has one line of JSON for each."""
    lines = results.read_text().splitlines() if results and results.exists() else []
    return {Episode.named(entry["episode"]): entry["turns"] for entry in map(json.loads, lines)}


def run(count, command=None, robots=tuple(ARMS), first_seed=0, episodes=(), minutes=math.inf, results=None):
    """Plays `episodes`, or else the seeds' episodes in order until `count` calls are made."""
    tally, recorded, deadline = Tally(), _recorded(results), time.monotonic() + 60 * minutes
    with Stage(command) as stage:
        for episode in sorted(set(episodes)) or episodes_from(first_seed, robots):
            if episode not in recorded:
                if time.monotonic() > deadline:
                    print(f"The time is up before {episode}.")
                    break
                recorded[episode] = turns = stage.play(episode)
                if results:
                    with results.open("a") as file:
                        file.write(json.dumps({"episode": str(episode), "turns": turns}) + "\n")
                if episodes:
                    print(*map(json.dumps, scene_of(episode.robot, episode.seed)["objects"]), sep="\n")
                if episodes or any(turn[group] for turn in turns for group in _GROUPS):
                    _tell(episode, turns)
            tally.add(episode, recorded[episode])
            if tally.calls.total() >= count:
                break
    tally.report()
    if episodes:
        return not tally.faulty and recorded.keys() >= set(episodes)
    return not tally.faulty and tally.calls.total() >= count and tally.moving_share >= _LEAST_MOVING_SHARE
