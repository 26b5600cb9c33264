#!/usr/bin/env bats
# What is too slow for make test. Nothing may hang, crash, leak, harm the target or print a wrong number.
# shellcheck disable=SC2016,SC2154 # jq has its own variables, and run sets stderr

load ../lib/common

setup() {
    needs_root
    cd "$BATS_TEST_TMPDIR" || return
}

@test "10,000 threads at once are each counted, and add up" {
    cputrack -f --format json -o out.json -c page-faults work threads 10000 '{' faults 10 sleep 2000 '}'
    holds out.json '(rows("lwp_exit") | map(.counts["page-faults"])) as $each
        | ($each | length == 10001 and min >= 10) and ($each | add) == rows("total")[0].counts["page-faults"]'
    cputrack --format json -o out.json -c page-faults work threads 10000 '{' faults 10 '}'
    holds out.json 'rows("total")[0].counts["page-faults"] | between(100000; 135000)'
}

@test "10,000 short children are each counted, and add up" {
    cputrack -f --summary --format json -o out.json -c page-faults work fork 10000 '{' faults 10 '}'
    holds out.json '(rows("exit") | map(.counts["page-faults"])) as $each
        | ($each | length == 10001 and min >= 10) and ($each | add) == rows("total")[0].counts["page-faults"]'
    [ "$(cputrack --replay out.json | grep -c '    work fork')" -eq 10000 ]
}

@test "the companions take 10,000 threads and 10,000 children" {
    work spawn 10000 '{' sleep 100000 '}' touch ready 3>&- &
    work await ready
    procstat stack --format json $! >stacks.json
    kill $!
    holds stacks.json 'rows("stack") | length == 10001'
    callstat -f --format json --output calls.json work fork 10000 '{' calls 3 '}' threads 10000 '{' calls 2 '}'
    holds calls.json 'rows("call") | map(select(.name == "getppid").calls) == [50000]'
    cputop -c page-faults --period 100 --format json -o samples.json work fork 10000 '{' faults 200 '}'
    holds samples.json 'last.status == 0 and (rows("stack") | length > 0)'
}

@test "a storm of signals at the monitor and its target changes no count" {
    for flags in -e -f; do
        cputrack $flags -T 0.001 --format json -o out.json -c page-faults work touch "ready$flags" repeat 300 '{' faults 1000 '}' 3>&- &
        monitor=$!
        work await "ready$flags"
        target=$(<"/proc/$monitor/task/$monitor/children")
        # shellcheck disable=SC2086 # it ends with a blank
        while kill -WINCH $monitor $target && kill -CHLD $monitor && kill -STOP $monitor && kill -CONT $monitor; do :; done 2>/dev/null
        wait $monitor
        holds out.json 'rows("total")[0].counts["page-faults"] | between(300000; 300200)'
    done
}

@test "under any limit on memory or descriptors, a tool reports in full or fails with a message" {
    for limit in -d\ {200..3000..100} -n\ {4..24}; do
        for command in 'cpustat 0.001 1' 'cputrack -f -o - true' 'busstat 0.001 1' 'trapstat -e page-fault,timer 0.001 1'; do
            run --separate-stderr bash -c "exec 3>&- 4>&-; ulimit $limit; exec ${command/ / --format json }"
            echo "$limit $command: $status $stderr"
            case $status in
            0) holds <(echo "$output") 'last.type == "end" and (rows("total") | length > 0)' ;;
            1 | 125 | 127) [[ $stderr =~ memory|descriptor|'open files'|'shared librar' ]] ;;
            *) false ;;
            esac
        done
    done
}

@test "1 ms ticks for ten minutes keep memory flat and the schedule exact" {
    local seconds=${STRESS_SECONDS:-600} pids=() early=()
    work repeat $((seconds * 60)) '{' serial 1 '{' sleep 20 '}' '}' 3>&- &
    target=$!
    for command in "cpustat --format json -c cs -c faults 0.001 ${seconds}000" "busstat --format csv 0.001 ${seconds}000" \
        "trapstat 0.001 ${seconds}000" "cputrack -f -T 0.001 -N ${seconds}000 -p $target"; do
        $command > >(tail -n 4 >"${command%% *}.out") 2>/dev/null 3>&- &
        pids+=($!)
    done
    sleep $((seconds / 10))
    for pid in "${pids[@]}"; do early+=("$(resident "$pid" VmRSS)"); done
    sleep $((seconds * 8 / 10))
    for i in "${!pids[@]}"; do
        echo "${early[i]} KiB, then $(resident "${pids[i]}" VmRSS)"
        [ "$(resident "${pids[i]}" VmRSS)" -le $((early[i] + 256)) ]
    done
    wait "${pids[@]}"
    kill $target
    sleep 0.2
    holds cpustat.out "rows(\"total\") | map(.time) | max | between($seconds; $seconds * 1.001)"
}
