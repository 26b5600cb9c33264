# shellcheck shell=bash
# What cputop's tests share.
# shellcheck disable=SC2034 # they read these variables

load ../lib/cputrack

FIXTURE=$PROJECT/tests/fixtures/recordings/cputop/schema-1.jsonl

setup() {
    needs_built cputop
    cd "$BATS_TEST_TMPDIR" || return
}

needs_sampling() {
    [[ $EUID -eq 0 || $(</proc/sys/kernel/perf_event_paranoid) -le 2 ]] ||
        skip 'needs root, or kernel.perf_event_paranoid of 2 or less'
}

# sample ARGUMENT...: the CPU clock, with the JSON in ./out.
sample() {
    needs_sampling
    cputop -c cpu-clock --format json -o out "$@"
}

# sampled FILTER: as holds, of ./out. `under("f;g")` keeps the stacks in which f calls g,
# `samples` adds stacks up, and `share(f)` is the part of all samples that f keeps.
sampled() {
    # shellcheck disable=SC2016 # jq's variables
    holds out 'def under($calls): map(select(.frames and (";" + (.frames | join(";")) + ";" | contains(";" + $calls + ";"))));
        def samples: map(select(.type == "stack").samples) | add // 0;
        def share(f): (f | samples) / samples; def summary: rows("summary")[0]; '"$1" "${@:2}"
}

# Options under which each of the workload's calls is one sample.
COUNTING=(-c "$CALLS" --stack-size 512 --format json -o out)

# accounts_for N: each of N calls is a sample, with its caller's name, or is counted as lost.
accounts_for() {
    # shellcheck disable=SC2016 # jq's variable
    sampled 'summary.samples == samples and samples > 0 and
        if summary.lost == 0 then samples == $calls and (under("run") | samples) == $calls
        else samples <= $calls and samples + summary.lost >= $calls end' --argjson calls "$1"
    sampled 'last.type == "end"'
}

# Starts cputop, as $monitor, once it is sampling $target.
# shellcheck disable=SC2154 # start_work sets it
attach() {
    rm -f out
    start cputop "${COUNTING[@]}" -p "$target"
    monitor=$!
    eventually test -s out
}

# stacks JSON...: a recording of these stacks' members, on stdout.
stacks() {
    head -n 1 "$FIXTURE"
    printf '{"type":"stack",%s}\n' "$@"
    echo '{"type":"end","status":0}'
}
