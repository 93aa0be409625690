# shellcheck shell=bash
# Coverage-guided fuzzing of berm's own parsers. The targets are in tests/fuzz.

fuzz_folder=build/fuzz

build_fuzzer() {
    need_build_packages
    need_packages clang-19 libclang-rt-19-dev llvm-19
    # Warnings are for the lint.
    local flags="-O1 -gline-tables-only -w -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
    [[ -f $fuzz_folder/build.ninja ]] ||
        cmake --preset default -B $fuzz_folder -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Fuzz "-DCMAKE_CXX_FLAGS=$flags" >/dev/null
    cmake --build $fuzz_folder --parallel "$(nproc)" --target fuzzer
}

# Prints one line. The corpus stays, so the next run goes on from this one.
fuzz_target() {
    local seconds=$1 target=$2
    local corpus=$fuzz_folder/corpus/$target log=$fuzz_folder/logs/$target
    mkdir -p "$corpus" $fuzz_folder/{logs,failures}
    if TMPDIR=$fuzz_scratch UBSAN_OPTIONS=print_stacktrace=1 $fuzz_folder/fuzzer "--target=$target" "-max_total_time=$seconds" \
        -max_len=4096 -len_control=100 -timeout=20 -print_funcs=0 "-artifact_prefix=$fuzz_folder/failures/$target-" "$corpus" &>"$log"; then
        awk -v target="$target" '/INITED/ { first = $4 } /DONE/ { last = $4 } /^taken:/ { taken = $2; runs = $4 }
            END { printf "%-16s %9d inputs, %8d taken by the parser, %5d edges (%+d)\n", target, runs, taken, last, last - first }' "$log"
    else
        printf '%-16s FAILED. See %s\n' "$target" "$log"
        grep -E 'what\(\)|Assertion|runtime error|^SUMMARY|Test unit written' "$log" | sed 's/^ */    /'
        return 1
    fi
}

fuzz() {
    local seconds=10 target known status=0
    if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then seconds=$1 && shift; fi
    build_fuzzer
    mapfile -t known < <($fuzz_folder/fuzzer)
    ((${#known[@]})) || die "the fuzzer does not start"
    (($#)) || set -- "${known[@]}"
    for target in "$@"; do
        [[ " ${known[*]} " == *" $target "* ]] || die "there is no target '$target'. There are: ${known[*]}"
    done
    # Some targets make files for each input, which a disk would slow down.
    fuzz_scratch=$(mktemp -d /dev/shm/berm-fuzz-XXXXXX)
    trap 'rm -rf "$fuzz_scratch"' EXIT
    for target in "$@"; do fuzz_target "$seconds" "$target" || status=1; done
    ((status == 0)) || echo "Once it is mended, keep the input as tests/fuzz/failures/TARGET/NAME, which the unit tests replay."
    return $status
}
