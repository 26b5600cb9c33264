#!/usr/bin/env bats
# The library as other programs meet it. tests/unit has the rest.

load ../lib/common

@test "both libraries export what the header declares, and nothing else" {
    grep -oE '\bcounters_[a-z_]+\(' "$PROJECT/libcounters/include/counters.h" | tr -d '(' | grep -v visitor | sort -u >declared
    nm -D --defined-only "$CPC_BUILD/lib/libcounters.so" | awk '{ print $3 }' | grep -v '^__odr_asan' | sort | diff declared -
    nm -g --defined-only "$CPC_BUILD/lib/libcounters.a" | awk 'NF == 3 { print $3 }' | grep -v '^__odr_asan' | sort | diff declared -
    readelf -d "$CPC_BUILD/lib/libcounters.so" | grep -q 'soname: \[libcounters.so.0\]'
}

# A sanitized program takes faults of its own.
# bats test_tags=unsanitized
@test "an ordinary user gets every fault, from rusage, and nothing is printed unasked" {
    needs_root
    [ "$(</proc/sys/kernel/perf_event_paranoid)" -ge 2 ] || skip 'this machine lets users count kernel mode'
    cp -a "$CPC_BUILD/tests/count" "$CPC_BUILD"/lib/libcounters.so* .
    chmod -R a+rX .
    LD_LIBRARY_PATH=. setpriv --reuid 65534 --regid 65534 --clear-groups ./count page-faults,cpu-migrations faults 5000 >out 2>err
    [ ! -s err ]
    awk 'NR == 1 { exit !($1 >= 5000 && $1 < 5200 && $2 == "exact" && $4 == "rusage") }' out
    [ "$(tail -n1 out)" = '0 missing 0.000 perf' ]
}

# A sanitized program cannot have a memory limit.
# bats test_tags=unsanitized
@test "running out of memory is an error, and never an exit" {
    run -0 count page-fault,task-clock starved 0
    [[ $output =~ ^opened\ after\ [1-9][0-9]+\ failures$ ]]
}

@test "a replay gives a region's total the whole's time, where the threads' was added up" {
    count task-clock region 1000 | jq -c 'if .type == "region" then .seconds = 2 | ., (.tid += 1 | .seconds = 1)
        elif .type == "total" then del(.members) | .seconds = 3 else . end' >old
    cputrack --replay old --format json --output out
    holds out 'rows("total") | map(.seconds) == [2]'
}
