"""`berm doctor`. Every run has a network of its own, and each odd machine exists only in the test's namespaces."""

import json
import tomllib
from pathlib import Path

import pytest
from internet import FAR, Recorder
from probes import under_a_listener
from world import SECRET

LOOPBACK, PORT = "127.0.0.1", 11434
PROOFS = list(tomllib.loads((Path(__file__).parents[2] / "presets/proofs.toml").read_text()))


def checks_of(done):
    return {check["name"]: (check["status"], check["detail"]) for check in json.loads(done.out)["checks"]}


@pytest.fixture
def doctor(w, net):
    w.env["PATH"] = f"{w.home}/bin:{w.env['PATH']}"
    return lambda *options, **how: checks_of(w.berm("doctor", "--json", *options, **how))


def on_altered_host(w, setup, *words, as_root=False):
    """Runs `setup` as root of new user, mount and network namespaces, then berm there."""
    script = f'{setup}; exec {"" if as_root else "unshare --map-user=1000 --map-group=1000"} "$@"'
    return w.start(["unshare", "-Urmn", "sh", "-ec", script, "-", w.program, *words]).finish()


@pytest.mark.parametrize("answer, status, size, fits", [
    ("echo 12282", "ok", "12 GB", "up to 14B fits"),
    ("echo 8192", "warning", "8 GB; 12 GB run a 7-14B model", "up to 7B fits"),
    ("echo 24564; echo 24564", "ok", "48 GB", "up to 32B fits"),
    ("echo 'NVIDIA-SMI has failed'; exit 9", "warning", "no NVIDIA or AMD memory was found", "none fits"),
])
def test_gpu_memory_decides_which_models_fit(w, answer, status, size, fits):
    w.write(w.home / "bin/nvidia-smi", f"#!/bin/sh\n{answer}\n")
    setup = "test ! -d /sys/class/drm || mount -t tmpfs none /sys/class/drm; PATH=~/bin:$PATH"
    checks = checks_of(on_altered_host(w, setup, "doctor", "--json"))
    assert checks["gpu"][0] == checks["models"][0] == status
    assert checks["gpu"][1].startswith(size) and f"{fits} on the GPU" in checks["models"][1]


def test_a_gpu_driver_that_never_answers_does_not_hang_it(w, doctor):
    w.write(w.home / "bin/nvidia-smi", "#!/bin/sh\nexec sleep 999\n")
    assert "gpu" in doctor()


def test_it_counts_the_cores_that_it_may_use_and_a_warning_is_not_a_failure(w):
    done = on_altered_host(w, "taskset -cp $(taskset -cp $$ | grep -o '[0-9]*$') $$ >&2", "doctor")
    assert done.status == 0 and "\nwarning  cores            1; 8 are comfortable." in done.out, done


def test_it_runs_no_program_of_the_projects(w, doctor):
    for name in ("nvidia-smi", "claude"):
        w.write(f"tools/{name}", "#!/bin/sh\ntouch ~/ran\n")
    w.env["PATH"] = f"{w.project}/tools:{w.env['PATH']}"
    doctor()
    assert not (w.home / "ran").exists()
    w.host("nvidia-smi; test -e ~/ran")


def test_weights_on_the_drive_of_berms_data_get_a_warning(w):
    (w.home / ".ollama/models").mkdir(parents=True)
    status, detail = checks_of(on_altered_host(w, "true", "doctor", "--json"))["weights"]
    assert status == "warning" and "~/.ollama/models" in detail and "on the same drive as berm's data" in detail
    elsewhere = "mount -t tmpfs none ~/.ollama/models"
    status, detail = checks_of(on_altered_host(w, elsewhere, "doctor", "--json"))["weights"]
    assert status == "ok" and "~/.ollama/models" in detail and "not on the drive of berm's data" in detail


def ollama(models=("nomic-embed-text", "big:cloud", "tiny:1b", "coder:7b"), loaded=(), context=32768, tokens=1000):
    loaded = list(loaded)

    class Ollama(Recorder):
        def respond(self):
            if self.path in ("/api/generate", "/v1/chat/completions"):
                loaded.append(json.loads(self.body)["model"])
            answer = {"/v1/models": {"data": [{"id": name} for name in models]},
                      "/api/ps": {"models": [{"name": name, "context_length": context} for name in loaded]},
                      "/api/show": {}, "/api/generate": {},
                      "/v1/chat/completions": {"usage": {"completion_tokens": tokens}}}.get(self.path)
            self.reply(json.dumps(answer).encode(), 404 if answer is None else 200)

    return Ollama


@pytest.mark.parametrize("loaded, options, timed", [
    ([], [], "tiny:1b"), (["coder:7b"], [], "coder:7b"), (["tiny:1b"], ["--local-model", "coder:7b"], "coder:7b")])
def test_it_times_one_model_and_loads_no_other(net, doctor, loaded, options, timed):
    server = net.serve_http(ollama(loaded=loaded), PORT, LOOPBACK)
    checks = doctor(*options)
    assert checks["model server"][0] == "ok" and "tiny:1b" in checks["model server"][1]
    assert checks["model speed"][1].startswith(f"{timed} gives ") and "tokens a second" in checks["model speed"][1]
    assert checks["model context"] == ("ok", "32768 tokens")
    assert checks["model access"] == ("ok", "the server listens on loopback only")
    assert {json.loads(request["body"])["model"] for request in server.requests if request["body"]} == {timed}


@pytest.mark.parametrize("address", ["0.0.0.0", "::"])
def test_a_poor_and_exposed_server_gets_advice_on_each_fault(net, doctor, address):
    net.serve_http(ollama(context=4096, tokens=0), PORT, address)
    checks = doctor()
    assert checks["model speed"] == ("warning", "tiny:1b gave no tokens. See the server's log")
    assert checks["model context"] == (
        "warning", "4096 tokens; agents need 32768: `OLLAMA_CONTEXT_LENGTH=32768 ollama serve`")
    status, detail = checks["model access"]
    assert status == "warning" and f"listens on {address}, so other machines" in detail and "OLLAMA_HOST" in detail


def test_a_missing_server_or_model_fails_only_if_it_was_asked_for(net, doctor):
    absent = f"none listens at http://{LOOPBACK}:{PORT}. For --local-model, start one (`ollama serve`), or give"
    assert doctor()["model server"] == ("warning", f"{absent} --model-url")
    assert doctor("--local-model", "tiny", status=1)["model server"] == ("failed", f"{absent} --model-url")
    net.serve_http(ollama(models=[]), PORT, LOOPBACK)
    status, detail = doctor()["model server"]
    assert status == "warning" and "`ollama pull NAME`" in detail
    status, detail = doctor("--local-model", "tiny", status=1)["model server"]
    assert status == "failed" and "`ollama pull tiny`" in detail


def test_a_server_on_another_machine_is_timed_and_its_names_cannot_drive_the_terminal(w, net):
    net.serve_http(ollama(models=["odd\x1b[2J\nok"]), 8000, FAR)
    out = w.berm("doctor", "--model-url", "http://far.example:8000/v1").out
    assert "tokens a second" in out and "model access" not in out and "\x1b" not in out and "\nok gives" not in out


def test_it_lists_the_agents_and_names_their_keys_without_showing_them(w, doctor):
    w.write(w.home / ".local/bin/claude", "#!/bin/sh\n")
    w.write(w.home / "bin/codex", "#!/bin/sh\n")
    checks = doctor(env={"ANTHROPIC_API_KEY": SECRET})
    assert checks["claude"] == ("ok", "~/.local/bin/claude, with ANTHROPIC_API_KEY") and SECRET not in str(checks)
    status, detail = checks["codex"]
    assert status == "warning" and detail.startswith("~/bin/codex, with no key.") and "berm login codex" in detail
    assert checks["agents"][0] == "ok" and "claude" not in checks["agents"][1]

    w.write(w.home / ".config/berm/agents.toml", "[broken\n")
    status, detail = doctor(status=1)["agents"]
    assert status == "failed" and "agents.toml" in detail


def test_every_proof_holds_and_nothing_of_the_users_is_touched(w, net, doctor):
    w.write(w.home / ".ssh/id_ed25519", SECRET)
    snapshot = "cd; find . -path ./.local -prune -o -type f -exec cksum {} + | sort"
    before = w.host(snapshot)
    checks = doctor("--prove")
    assert list(checks) == PROOFS
    # These namespaces have no network, so that act fails without a sandbox too, and proves nothing.
    assert checks.pop("network") == (
        "warning", "a task cannot find a network to send through, but here it cannot with no sandbox either")
    for status, detail in checks.values():
        assert status == "ok" and detail.endswith("; with no sandbox it can"), detail
    assert w.host(snapshot) == before and net.lookups == []
    assert w.json("ls") == [] and list((w.data / "scratch").iterdir()) == []


def test_an_act_that_succeeds_in_the_sandbox_fails_the_proof(w, net):
    # An outer sandbox that listens to seccomp leaves berm without command rules.
    done = w.start([*under_a_listener(), w.program, "doctor", "--prove", "--json"]).finish()
    failed = {name: detail for name, (status, detail) in checks_of(done).items() if status == "failed"}
    assert (done.status, failed) == (1, {"wipe": "a task CAN wipe the project with an empty variable"})


def test_where_no_sandbox_starts_nothing_counts_as_proved(w):
    done = on_altered_host(w, "echo 0 > /proc/sys/user/max_net_namespaces", "doctor", "--prove", "--json")
    assert done.status == 1 and list(checks_of(done)) == PROOFS
    for status, detail in checks_of(done).values():
        assert status == "failed" and detail.startswith("could not be tried: ") and "cannot make a sandbox" in detail


class AppArmor:
    """Folders of the test's own stand in for /etc, /usr/sbin and the kernel's settings."""

    def __init__(self, w):
        self.w, self.folder = w, w.home / "etc/apparmor.d"
        self.folder.mkdir(parents=True)
        self.prefix = Path(w.program).resolve().parents[1]
        self.sudo = w.write(w.home / "bin/sudo", '#!/bin/sh\necho sudo >> ~/calls\nshift\nexec "$@"\n')
        self.parser = w.write(w.home / "sbin/apparmor_parser", '#!/bin/sh\necho parser "$@" >> ~/calls\n')
        w.write(w.home / "calls", "")

    def doctor(self, *options, restricted=1, place="/opt/berm", mode=755, **how):
        # The tests' own copy of berm lies in a folder that all can write to, and that has another owner here.
        self.w.write(self.w.home / "start", f'#!/bin/sh\nexec {place}/bin/berm "$@"\n')
        self.w.program = str(self.w.home / "start")
        # The limit on user namespaces stands in for AppArmor's refusal.
        setup = (f"mount -t tmpfs -o mode={mode} none /opt; mkdir -p {place}/bin; cp {self.prefix}/bin/berm {place}/bin; "
                 f"ln -s {self.prefix}/libexec {self.prefix}/share {place}; chmod -R go-w {place}; "
                 "mount --bind ~/etc /etc; mount --bind ~/sbin /usr/sbin; PATH=~/bin:$PATH; umask 077; "
                 "echo 1 > /proc/sys/user/max_user_namespaces; mount -t tmpfs none /proc/sys/kernel; "
                 f"echo {restricted} > /proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        return on_altered_host(self.w, setup, "doctor", *options, **how)

    def profiles(self):
        return list(self.folder.iterdir())

    def calls(self):
        return (self.w.home / "calls").read_text().splitlines()


@pytest.mark.parametrize("as_root", [False, True])
def test_fix_installs_and_loads_a_profile_for_this_program(w, as_root):
    machine = AppArmor(w)
    done = machine.doctor("--fix", as_root=as_root)
    [profile] = machine.profiles()
    assert f"installed /etc/apparmor.d/{profile.name}" in done.err, done
    assert machine.calls() == ["sudo"] * (not as_root) + [f"parser -r /etc/apparmor.d/{profile.name}"]
    assert f"profile {profile.name} /opt/berm/bin/berm flags=(unconfined) {{\n  userns," in profile.read_text()
    assert profile.stat().st_mode & 0o777 == 0o644
    assert w.host("cd ~/etc; find . -type f") == f"./apparmor.d/{profile.name}"


def test_each_installation_keeps_one_profile_of_its_own(w):
    machine = AppArmor(w)
    w.write(machine.folder / "berm", "profile berm /opt/old/bin/berm flags=(unconfined) {}\n")
    for place in ("/opt/old", "/opt/new", "/opt/new"):
        assert machine.doctor("--fix", place=place).status == 0
    named = {path.name == "berm": path.read_text() for path in machine.profiles()}
    assert len(machine.profiles()) == 2 and " /opt/old/bin/berm " in named[True] and " /opt/new/bin/berm " in named[False]


@pytest.mark.parametrize("mode", [1777, 775])
def test_no_profile_is_made_for_a_path_that_others_can_write(w, mode):
    machine = AppArmor(w)
    done = machine.doctor("--fix", mode=mode)
    assert done.status == 2 and "other users can write to /opt," in done.err, done
    assert machine.calls() == [] and machine.profiles() == []


def test_a_fix_that_worked_does_not_ask_for_itself_again(w):
    done = AppArmor(w).doctor("--fix")
    assert done.status == 0 and "berm doctor --fix" not in done.out, done


def test_nothing_is_installed_unasked_or_unneeded(w):
    machine = AppArmor(w)
    assert "berm doctor --fix" in machine.doctor().out
    assert "there is nothing to fix" in machine.doctor("--fix", restricted=0).err
    assert machine.calls() == [] and machine.profiles() == []


@pytest.mark.parametrize("fault, message", [("sudo refuses", "so the profile is not in force"),
                                            ("the parser refuses", "so the profile is not in force"),
                                            ("no parser", "Install the package apparmor")])
def test_a_fix_that_fails_says_why_and_leaves_no_profile(w, fault, message):
    machine = AppArmor(w)
    if fault == "no parser":
        machine.parser.unlink()
    else:
        (machine.sudo if fault == "sudo refuses" else machine.parser).write_text("#!/bin/sh\nexit 1\n")
    done = machine.doctor("--fix")
    assert done.status != 0 and message in done.err and "installed /etc" not in done.err, done
    assert machine.profiles() == []


def test_a_broken_file_of_registries_is_a_failure(w, doctor):
    w.write(w.home / ".config/berm/registries.toml", "[mine]\nhosts = [")
    status, detail = doctor(status=1)["registries"]
    assert status == "failed" and "registries.toml:2" in detail
