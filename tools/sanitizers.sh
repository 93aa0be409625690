# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The tests with ASan and UBSan. tests/sanitizers/reports.cpp brings the reports of all processes into one file.
# The preset leaves out the check of virtual calls, since that needs a pipe, which a confined helper may not make.

run_sanitizer_tests() {
    need_test_packages
    need_engines
    need_agents
    cmake --preset sanitize >/dev/null
    cmake --build build/sanitize --parallel "$(nproc)" --target all unit-tests
    local parts=(tests tools demo presets build/agents)
    if need_machine_parts; then parts+=(build/machine/busybox); fi
    build_folder=build/sanitize stage "${parts[@]}"
    install build/sanitize/bin/unit-tests "$staged/bin"
    cd "$staged" || exit
    local reports=libexec/berm/sanitizer-reports user=() status=0
    if ((EUID == 0)); then
        user=(unprivileged)
        chown "$unused_id" $reports
    fi
    local suite=(env "BERM_PROGRAM=$staged/bin/berm" "BERM_TEST_AGENTS=$staged/agents" PYTHONDONTWRITEBYTECODE=1)
    [[ ! -f busybox ]] || suite+=("BERM_TEST_BUSYBOX=$staged/busybox")
    suite+=(/usr/bin/python3 -m pytest -q -ra -p no:cacheprovider -n "$(($(nproc) + 1))")
    "${user[@]}" env ASAN_OPTIONS=detect_leaks=1 bin/unit-tests --gtest_brief=1 2> >(grep -v '^OK, passed' >&2) || status=$?
    "${user[@]}" "${suite[@]}" tests/e2e --sanitized "$@" || status=$?
    if tail -c +9 $reports | tr -d '\0' | grep -a ''; then
        echo "The sanitizers reported the above. \`addr2line -Cfie PROGRAM OFFSET\` names a frame; the programs are in build/sanitize."
        return 1
    fi
    echo "No end-to-end test drew a report from the sanitizers."
    return $status
}
