# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The tests that are too slow for every change: all faults, and another kernel.

run_fault_tests() {
    need_test_packages
    need_agents
    build
    stage tests presets build/agents
    cd "$staged" || exit
    local suite=(env "BERM_PROGRAM=$staged/bin/berm" "BERM_TEST_AGENTS=$staged/agents" PYTHONDONTWRITEBYTECODE=1
        /usr/bin/python3 -m pytest -q -ra -p no:cacheprovider -n "$(($(nproc) + 1))"
        tests/e2e/test_{faults,night,nothing_lost,random_histories}.py --all-faults "$@")
    if ((EUID == 0)); then unprivileged "${suite[@]}"; else "${suite[@]}"; fi
}

run_tests_on_debians_kernel() {
    need_test_packages
    need_machine_parts || die "this needs Debian's kernel package"
    build
    stage tests tools build/machine
    (($#)) || set -- tests/e2e/test_{confinement,containment,limits}.py
    local guest=("$staged/tools/kernel-guest.sh" "$staged/machine" "$staged" "$unused_id" "$@")
    if ((EUID == 0)); then unprivileged "${guest[@]}"; else "${guest[@]}"; fi
}
