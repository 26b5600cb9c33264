#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# -p: no thread is lost or doubled, and the target is left as it was found.

load ../lib/cputrack

@test "a pool that grows during the attach is counted once" {
    for flags in -e -f; do
        start_work 'threads 2 { repeat 100 { spawn 1 { await go calls 10 } naps 1 } }'
        attach_and_finish "$flags" -c "$CALLS,page-faults"
        counted '(total | calls) == 2000 and total.missing == null'
    done
}

@test "threads that come and go during the attach are counted once" {
    for flags in -e -f; do
        start_work 'threads 3 { until go { serial 1 { serial 1 { naps 1 } } } serial 20 { calls 10 } }'
        attach_and_finish "$flags" -c "$CALLS,page-faults"
        counted '(total | calls) == 600 and total.missing == null'
    done
}

@test "a relay of threads, each starting the next, is never lost" {
    for flags in -e -e -e -f; do
        start_work 'repeat 2 { relay go { calls 10 meet 3 } } meet 3'
        attach_and_finish "$flags" -c "$CALLS,page-faults"
        counted '(total | calls) == 20'
    done
}

@test "a thread whose creator ended during its own attach is counted once" {
    # The relay moves on while the second thread's new counters are switched off.
    cc -shared -fPIC -o late.so -x c - <<'END'
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>
int ioctl(int fd, unsigned long request, void *argument)
{
    static unsigned calls;
    if (request == PERF_EVENT_IOC_ENABLE && ++calls == 2)
        usleep(45000);
    return syscall(SYS_ioctl, fd, request, argument);
}
END
    start_work 'leg 40000 relay go { calls 10 meet 2 } meet 2'
    # shellcheck disable=SC2034 # for start_monitor
    as=(env "LD_PRELOAD=$PWD/late.so" ASAN_OPTIONS=verify_asan_link_order=0)
    attach_and_finish -c "$CALLS,page-faults"
    counted '(total | calls) == 10'
}

@test "a child forked during the attach leaves the counters readable" {
    for _ in {1..8}; do
        start_work 'repeat 300 { detach 1 { await go } } await go'
        timeout -s KILL 4 cputrack --format json -o out -T 0.001 -N 1 -p "$target" \
            -c "$(printf 'page-faults,%.0s' {1..20})cs"
        counted 'total.missing == null'
        touch go
        wait "$target"
    done
}

@test "a child forked during the attach is in every set or in none" {
    local sets=()
    for _ in {1..12}; do sets+=(-c "$CALLS"); done
    for _ in {1..3}; do
        start_work 'repeat 300 { detach 1 { await go calls 1 } } await go sleep 200'
        attach_and_finish --multiplex "${sets[@]}"
        counted 'rows("total") | length == 12 and (map(calls) | unique | length) == 1'
    done
}

@test "only what comes after the attach is counted, new children included" {
    for flags in -e -f; do
        start_work 'calls 500 touch ready await go calls 1 fork 2 { calls 10 } serial 1 { exec work calls 100 }'
        eventually test -e ready
        rm ready
        attach_and_finish "$flags" -c "$CALLS"
        counted '(total | calls) == 121'
    done
}

@test "a process whose first thread has left can be attached to" {
    for flags in -e -f; do
        start_work 'spawn 2 { await go serial 2 { calls 10 } } leave'
        eventually is_in_state "$target" Z
        attach_and_finish "$flags" -c "$CALLS"
        counted '(total | calls) == 40 and (rows("exit") | map(calls)) == [40]'
    done
}

@test "such a process may then exec" {
    start_work 'spawn 1 { await go calls 10 exec work calls 5 } leave'
    eventually is_in_state "$target" Z
    attach_and_finish -f -c "$CALLS"
    counted '(rows("exit") | map(calls)) == [15] and (rows("lwp_exit") | map(calls)) == [15]'
}

@test "the target runs on untraced, however the monitor ends" {
    start_work 'threads 2 { until go { serial 1 { signals 3 } naps 1 } } exit 6'
    for flags in -e -f; do
        for signal in INT TERM KILL; do
            start_monitor "$flags" -c page-faults -p "$target"
            kill -"$signal" "$monitor"
            if [[ $signal == KILL ]]; then
                ends_with 137 "$monitor"
            else
                ends_with 0 "$monitor"
                counted '(rows("total") | length) == 1 and rows("exit") == [] and .[-1].type == "end"'
            fi
            [[ $(status_of "$target" TracerPid) == 0 ]]
        done
        track "$flags" -T 0.01 -N 2 -c page-faults -p "$target"
    done
    touch go
    ends_with 6 "$target"
}

@test "a stopped target stays stopped, and is counted once it is continued" {
    for flags in -e -f; do
        start_work 'await go calls 12'
        kill -STOP "$target"
        eventually is_in_state "$target" T
        touch go
        track "$flags" -T 0.01 -N 2 -c page-faults -p "$target"
        eventually is_in_state "$target" T
        start_monitor "$flags" -c "$CALLS" -p "$target"
        is_in_state "$target" Tt
        kill -CONT "$target"
        wait "$monitor"
        counted '(total | calls) == 12'
    done
}

@test "a killed target still has its totals" {
    for flags in -e -f; do
        start_work 'spawn 3 { sleep 60000 } await go calls 8 kill 9'
        start_monitor "$flags" -c "$CALLS" -p "$target"
        touch go
        wait "$monitor"
        ends_with 137 "$target"
        counted '(rows("exit") | map(calls)) == [8]'
    done
}

@test "a thread's id, and a process that is traced already, are refused with the reason" {
    start_work 'spawn 1 { touch ready await go }'
    eventually test -e ready
    local threads=("/proc/$target/task"/*)
    threads=("${threads[@]##*/}")
    run -2 cputrack -c cs -p "$((threads[0] + threads[1] - target))"
    [[ $output == *"is a thread of process $target"* ]]
    start_monitor -f -c cs -p "$target"
    run -1 cputrack -f -c cs -p "$target"
    [[ $output == *'leave out -f'* ]]
}
