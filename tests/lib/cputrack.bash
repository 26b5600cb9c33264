# shellcheck shell=bash
# What cputrack's tests share.
# shellcheck disable=SC2154 # processes.bash sets `as`

load ../lib/common

# Only the workload's `calls` step makes this system call, so its count is known exactly.
CALLS=syscalls:sys_enter_getppid

setup() {
    needs_root
    cd "$BATS_TEST_TMPDIR" || return
}

# track ARGUMENT...: cputrack, with its JSON in ./out. Workloads' steps may be given as one word.
track() {
    cputrack --format json -o out "$@"
}

# track_work 'OPTIONS' 'STEPS': counts the workload's calls.
track_work() {
    # shellcheck disable=SC2086
    track -c "$CALLS" $1 work $2
}

# counted FILTER: as holds, of ./out, where `calls` is a row's count and `total` the last total.
counted() {
    holds out "def calls: .counts[\"$CALLS\"]; def total: rows(\"total\")[-1]; $1" "${@:2}"
}

# start_work 'STEPS': the workload, as $target, once it has begun.
start_work() {
    rm -f go begun
    # shellcheck disable=SC2086
    start work touch begun $1
    target=$!
    eventually test -e begun
}

# start_monitor ARGUMENT...: cputrack, as $monitor, once it is counting.
start_monitor() {
    rm -f out
    start "${as[@]}" cputrack --format json -o out -T 0.02 "$@"
    monitor=$!
    eventually grep -qs '"type":"tick"' out
}

# attach_and_finish OPTION...: attaches to $target, lets it go, and waits for both.
attach_and_finish() {
    start_monitor "$@" -p "$target"
    touch go
    wait "$monitor"
    wait "$target"
}
