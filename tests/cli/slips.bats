#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # $ is for jq or sh, and bats sets variables
# What was typed is honoured, or refused with its true cause.

load ../lib/cputrack

@test "no option undoes another" {
    local line
    for line in 'cputrack -p 2147483646 --pid 2147483647' 'cputrack --versus a --versus b true' \
        'cputrack --baseline a --baseline b true' 'cputrack -T 1 -T 2 true' \
        'cpustat --replay a -I b' 'cpustat --replay a --info a' 'cpustat --list --doctor' \
        'cpustat --cpus 0 --cpus 1' 'cpustat -A soc --by core' 'cpustat -o 1 --top 2' \
        'cpustat --format csv --format json' 'busstat -e a -e b' 'busstat -e a -l' 'trapstat -t -T' \
        'cputop -F 1 -F 2 true' 'callstat -T 1 -T 2 true' 'procstat --output a map --output b core'; do
        command -v "${line%% *}" >/dev/null || continue
        # shellcheck disable=SC2086
        run -2 $line
        [[ $output == *'would undo'* ]]
    done
    run -2 cputrack -T 1 --repeat 2 true
    run -2 trapstat -r 10 5 3
    cpustat -c cs -c faults -A cor --by core --format csv --format csv 0.01 2
}

@test "cpustat -p takes no process for a period" {
    run -2 cpustat -c cs -p $$
    [[ $output == *"cputrack -p $$"* ]]
    run -2 cpustat -c cs -p 4194303 1
    cpustat -c cs -c faults -p 5 --dry-run 0.1
    cpustat -c cs -p $$.0 --dry-run
}

@test "perf's habits get this tool's way" {
    run -127 cputrack -e page-faults true
    [[ $output == *'-e takes no value; events go after -c' ]]
    run -127 cputrack stat-of-nothing
    [[ $output == *'cannot run'* ]]
    run -2 cpustat -e cycles
    [[ $output == *'events go after -c'* ]]
    run -2 cputrack -c duration_time true
    [[ $output == *seconds* && $output != *PMU* ]]
    if command -v cputop; then
        run -127 cputop -g fractal true
        [[ $output == *--call-graph ]]
    fi
}

@test "a wildcard counts each tracepoint that matches, and moves no column" {
    cputrack --format json -o out -c 'syscalls:sys_e*_getppid,cs' --metric 'second=pic1' work calls 7
    holds out 'rows("total")[0] | .counts["syscalls:sys_enter_getppid"] == 7 and
        .counts["syscalls:sys_exit_getppid"] == 7 and .metrics.second == .counts.cs'
    cputrack -c 'syscalls:sys_e*_getppid' true 2>&1 | grep -q sys_exit_getppid
    for name in sched:sched_swich 'sched:none*'; do
        run ! cputrack -c "$name" true
        [[ $output == *tracepoint* && $output != *PMU* ]]
    done
}

@test "a cgroup v1 hierarchy without perf_event is named as the cause" {
    path=$(awk '$3 == "cgroup" && $4 !~ /perf_event/ { print $2; exit }' /proc/mounts)
    [[ $path ]] || skip 'needs a cgroup v1 mount'
    run -2 cpustat -c cs --cgroup "$path" 0.01 1
    [[ $output == *'v1 hierarchy that lacks the perf_event controller'* ]]
}

@test "a compressed recording, or perf's, is named as such" {
    cputrack --record run -c cs true
    gzip run
    run -1 cputrack --replay run.gz
    [[ $output == *'gzip -dc'* ]]
    gzip -dc run.gz | cputrack --replay -
    printf 'PERFILE2h\0\0\0' >perf.data
    run -1 cputrack --info perf.data
    [[ $output == *'perf report'* ]]
}

@test "Ctrl-C ends a shell's loop just when it would with the command alone" {
    local loop=(env --default-signal=INT setsid -w bash -c 'for i in 1 2; do "$@"; echo went on; done' -)
    for flags in -n -f; do
        run "${loop[@]}" cputrack "$flags" -c cs sh -c 'kill -INT 0; sleep 60'
        [[ $output == *exit* && $output != *'went on'* ]]
        run "${loop[@]}" cputrack "$flags" -c cs sh -c 'trap "exit 130" INT; kill -INT 0'
        [[ $output == *'went on'* ]]
    done
}
