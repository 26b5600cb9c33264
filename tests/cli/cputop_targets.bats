#!/usr/bin/env bats
# cputop on targets that are killed, stopped, half gone, restless or shut in.
# shellcheck disable=SC2154 # run and the shared files set these

load ../lib/cputop

@test "a target that is killed, with threads, keeps its samples" {
    needs_root
    run -137 cputop "${COUNTING[@]}" work spawn 50 '{' calls 10 meet 51 sleep 100000 '}' meet 51 kill 9
    accounts_for 500
    start_work 'await go spawn 50 { calls 10 meet 51 sleep 100000 } meet 51 kill 9'
    attach
    touch go
    wait "$monitor"
    accounts_for 500
}

@test "a stopped target stays stopped, and is sampled when it goes on" {
    needs_root
    start_work 'await go calls 100'
    kill -STOP "$target"
    eventually is_in_state "$target" T
    cputop "${COUNTING[@]}" -d 0.2 -p "$target"
    sampled 'summary.samples == 0'
    is_in_state "$target" T
    attach
    touch go
    kill -CONT "$target"
    wait "$monitor"
    accounts_for 100
}

@test "a process whose first thread has left, and which then execs from another" {
    needs_root
    start_work 'spawn 20 { sleep 100000 } spawn 1 { await go calls 30 exec work calls 70 } leave'
    eventually is_in_state "$target" Z
    attach
    touch go
    wait "$monitor"
    accounts_for 100
}

@test "an attach amid short threads has every one, or says that it cannot be sure" {
    needs_root
    start_work 'spawn 4 { until go { serial 1 { spin 1 } } serial 1 { calls 5 } }'
    attach
    touch go
    wait "$monitor"
    accounts_for 20
    start_work 'repeat 3 { relay go { calls 5 meet 4 } } meet 4'
    attach
    touch go
    wait "$monitor"
    sampled 'samples == 15 or (samples < 15 and any(first.notes[]; contains("too fast to be sure")))'
}

@test "a seccomp filter is named, and the command is not run" {
    for code in 1 13 38; do
        run -125 without perf $code cputop touch ran
        [[ $output == *seccomp* && ! -e ran ]]
        run -1 without perf $code cputop -d 0.1
        [[ $output == *seccomp* ]]
    done
}
