"""Many tasks at once."""

import time

from figures import Table, Target, duration
from rig import Rig, await_line, own_megabytes

TASKS = 100


def measure(rig: Rig) -> list[Table]:
    project = rig.new_project("project")
    began = time.perf_counter()
    tasks = [project.start([rig.berm, "run", "--name", f"t{number}", "--", "sh", "-ec", f"echo {number} > own; echo; read line"])
             for number in range(TASKS)]
    for task in tasks:
        await_line(task)
    starting = time.perf_counter() - began
    time.sleep(1.5)
    largest = max(own_megabytes(task.pid) for task in tasks)
    began = time.perf_counter()
    for task in tasks:
        assert task.stdin is not None
        task.stdin.write(b"\n")
        task.stdin.flush()
    for task in tasks:
        task.communicate()
    finishing = time.perf_counter() - began
    project.run("git fsck --strict")
    intact = sum(task.returncode == 0 and project.run(f"git diff --name-only HEAD agent/t{number}; git show agent/t{number}:own") == f"own\n{number}\n"
                 for number, task in enumerate(tasks))
    return [Table("crowd", ["Tasks", "All are running after", "All are back after", "Intact", "The largest, in MB"],
                  [[str(TASKS), duration(starting), duration(finishing), Target(intact, TASKS, is_floor=True), Target(largest, 15)]])]
