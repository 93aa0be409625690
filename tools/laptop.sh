# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The tests of a laptop and a rig that are too slow for every change.

run_laptop_tests() {
    ((EUID == 0)) || die "the laptop and the rig are two users, which only root can become. Run this as root"
    need_test_packages
    need_agents
    build
    stage tests presets build/agents
    (umask 022 && cmake --install build --prefix "$staged" --component laptop >/dev/null)
    cd "$staged" || exit
    local suite=(env "BERM_PROGRAM=$staged/bin/berm" "BERM_LAPTOP_PROGRAM=$staged/laptop/bin/berm" "BERM_TEST_AGENTS=$staged/agents"
        PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -q -ra -p no:cacheprovider -n "$(($(nproc) + 1))")
    # 5 says that the arguments chose none of these.
    "${suite[@]}" tests/laptop "$@" || (($? == 5))
    unprivileged "${suite[@]}" tests/e2e/test_laptop_cuts.py --all-faults "$@" || (($? == 5))
}
