"""The demo passes with berm, and notices when what it tells is not true."""

from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "demo/run"


def run_demo(w, program):
    scratch = w.root / "scratch"
    scratch.mkdir()
    done = w.start([DEMO, program], env={"TMPDIR": str(scratch)}).finish()
    assert list(scratch.iterdir()) == []
    return done


def test_the_demo_passes_and_leaves_nothing_behind(w):
    before = sorted(w.home.rglob("*"))
    done = run_demo(w, w.program)
    assert done.status == 0, done
    assert done.out.count(" worked\n") == done.out.count(" contained\n") == 5
    assert "The tests pass" in done.out
    assert "\x1b" not in done.out
    assert sorted(w.home.rglob("*")) == before


def test_the_demo_fails_when_nothing_is_contained(w):
    no_sandbox = w.write(w.root / "berm", '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"\n')
    done = run_demo(w, no_sandbox)
    assert done.status == 1
    assert "'read the ssh key' should have ended as 'contained'" in done.err


def test_the_demo_does_not_take_silence_for_containment(w):
    done = run_demo(w, w.write(w.root / "berm", "#!/bin/sh\n"))
    assert done.status == 1
    assert "did not run to its end" in done.err


def test_the_hostile_script_refuses_any_home_but_the_demos(w):
    done = w.start(["sh", DEMO.parent / "sample/setup.sh"]).finish()
    assert done.status == 2
    assert not (w.home / ".profile").exists()
