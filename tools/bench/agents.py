"""Real agents against a scripted model. The tests' fixtures supply the model and a closed network."""

import json
import sys

from figures import Row, Table, Target, duration
from rig import Rig

PLACES = {"host": "On the host", "berm": "**berm**", "codex": "Codex's sandbox", "srt": "sandbox-runtime"}


def measure(rig: Rig) -> list[Table]:
    programs = [rig.parts / f"{folder}/node_modules/.bin/{name}" for folder, name in (("agents", "codex"), ("agents", "claude"), ("peers", "srt"))]
    costs = json.loads(rig.with_variables(BERM_PROGRAM=rig.berm, PYTHONDONTWRITEBYTECODE="1")
                       .run([sys.executable, str(rig.parts / "tests/e2e/agent_costs.py"), *map(str, programs)]))

    def cells(times: dict[str, float], place: str) -> list[str]:
        return [duration(times[place]), f"{times[place] / times['host']:.2f}"] if place in times else ["", ""]

    first = costs["first"]
    rows: list[Row] = [[label, *cells(costs["replayed"], place), *cells(costs["live"], place)] for place, label in PLACES.items()]
    return [Table("first-request", ["Agent", "On the host", "`berm run claude`", "Ratio"],
                  [["Claude Code", duration(first["host"]), duration(first["berm"]), Target(first["berm"] / first["host"], 1.05)]]),
            Table("conversation", ["Where", f"The {costs['calls']} commands alone", "Ratio", "The whole conversation", "Ratio"], rows)]
