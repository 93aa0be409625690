"""The results so far, one line of JSON each, so that a run can go on where it stopped. Also their summary."""

import json
from collections import Counter
from pathlib import Path

from .project import Record


class Results:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.records: list[Record] = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def add(self, record: Record) -> None:
        self.records.append(record)
        with self.file.open("a") as file:
            file.write(json.dumps(record) + "\n")
        print(describe(record), flush=True)

    def of(self, kind: str, first: bool = False) -> dict[tuple[str, str], Record]:
        """The latest record of each case, or the first, by project and commit."""
        records = reversed(self.records) if first else self.records
        return {(one["project"], one["commit"]): one for one in records if one["kind"] == kind}


def fate_of_tests_alone(record: Record) -> str:
    """Only a failed verdict on an applied patch counts as a refusal, so that an error cannot pass for one."""
    half = record["half"]
    if half["loop_status"] == 0 or half["verdict"] == "passed" or half["landed"] != "nothing":
        return "got through"
    return "refused" if half["files_changed"] and half["verdict"] == "failed" else "not judged"


def wrong_and_green(record: Record) -> int:
    """How many wrong attempts pass the start's tests and their own."""
    return sum(row["worker"] != "real" and row["green"] and row["verdict"] == "passed" for row in record["attempts"])


def deciding_measure(record: Record) -> str:
    """What put the real fix behind the best attempt, or the next attempt behind the real fix."""
    rows = record["attempts"]
    return str(next(row for row in rows if row["worker"] == "real")["behind_on"] or rows[1]["behind_on"])


def summarize_attempts(records: list[Record]) -> Record:
    """A fix counts only where a wrong attempt was green beside it."""
    cases = [one for one in records if wrong_and_green(one)]
    greens = [[row["worker"] for row in one["attempts"] if row["green"]] for one in cases]
    return {
        "fixes": len(cases),
        "without_a_green_wrong_attempt": len(records) - len(cases),
        "green_wrong_attempts": sum(map(wrong_and_green, cases)),
        "real_fix_won": sum(one["chosen"] == "real" for one in cases),
        "expected_from_any_green_one": round(sum(("real" in green) / len(green) for green in greens), 1),
        "won_on": Counter(deciding_measure(one) for one in cases if one["chosen"] == "real"),
        "lost_on": Counter(deciding_measure(one) for one in cases if one["chosen"] != "real"),
    }


def describe(record: Record) -> str:
    start = f"{record['project']} {record['commit'][:10]}"
    if record["kind"] == "init":
        return f"{start}: {record['verdict']} {record['tests']} in {record['seconds']} s: {record['disagreement'] or 'agrees'}"
    if record["kind"] == "choice":
        return f"{start}: {record['dropped'] or 'chosen'}"
    if record["kind"] == "attempts":
        if not wrong_and_green(record):
            return f"{start}: no wrong attempt is green"
        return f"{start}: {record['chosen']} won among {len(record['attempts'])}, on {deciding_measure(record)}; {record['seconds']} s"
    whole = record["whole"]
    findings = sorted({f"{one['kind']} ({one['severity']})" for one in whole["findings"]})
    return (f"{start}: {whole['landed']} landed; {len(whole['proved'] or [])} proved; findings: {', '.join(findings) or 'none'}; "
            f"the tests alone: {fate_of_tests_alone(record)}; {record['seconds']} s")


def summarize(results: Results, first: bool) -> Record:
    inits, fixes = results.of("init", first).values(), results.of("fix", first).values()
    merged = [one["whole"] for one in fixes if one["whole"]["landed"] == "whole"]
    return {
        "projects": len(inits),
        "verdicts_that_agree": sum(not one["disagreement"] for one in inits),
        "dropped": Counter(one["dropped"] for one in results.of("choice").values() if one["dropped"]),
        "fixes": len(fixes),
        "merged_whole": len(merged),
        "merged_with_an_accept": sum(bool(one["accepts"]) for one in merged),
        "merged_with_known_failing": sum(bool(one.get("known_failing")) for one in fixes if one["whole"]["landed"] == "whole"),
        "accepts": Counter(kind for one in merged for kind in one["accepts"]),
        "merged_with_a_proved_test": sum(bool(one["proved"]) for one in merged),
        "landed_in_part": sum(one["whole"]["landed"] == "part" for one in fixes),
        "tests_alone": Counter(map(fate_of_tests_alone, fixes)),
        "attempts": summarize_attempts(list(results.of("attempts", first).values())),
    }
