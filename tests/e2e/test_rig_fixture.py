"""The tests of `--on` mean something only if their link really joins two machines, and really breaks."""

from wire import BACK, OUT


def test_ssh_reaches_another_home_and_another_loopback(rig):
    w = rig.laptop
    home, network = w.host("ssh rig 'echo $HOME; readlink /proc/self/ns/net'").split()
    assert home == str(rig.home) != str(w.home)
    assert network == rig.host("readlink /proc/self/ns/net") != w.host("readlink /proc/self/ns/net")
    assert w.host("ssh rig '.local/bin/berm --version'") == rig.berm("--version").out.strip()
    assert w.attempt("ssh elsewhere true").status == 255


def test_the_wire_counts_and_cuts(rig):
    w, wire = rig.laptop, rig.wire
    ssh = f"ssh -o ControlMaster=auto -o ControlPath={w.root}/master -o ControlPersist=60 rig"
    w.host(f"{ssh} true")
    wire.count_afresh()
    assert w.host(f"head -c 300000 /dev/zero | {ssh} wc -c") == "300000"
    assert len(wire.connections) == 1 and wire.bytes[OUT] > 300000 > 2000 > wire.bytes[BACK]

    wire.cut_after(100000, BACK, silent=True)
    reader = w.start(["sh", "-c", f"{ssh} head -c 300000 /dev/zero | wc -c"])
    assert wire.was_cut.wait(60) and reader.process.poll() is None
    wire.wake()
    assert reader.finish().out == "300000\n"

    wire.cut_after(100000, BACK)
    assert int(w.host(f"{ssh} head -c 300000 /dev/zero | wc -c")) < 100000
