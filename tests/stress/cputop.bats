#!/usr/bin/env bats
# cputop under load and ill treatment. The workload's calls are a tracepoint with a known count.
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# shellcheck disable=SC2016,SC2153,SC2154 # jq has its own variables, and the shared files set these

load ../lib/cputop

@test "cputop: 10,000 threads at once" {
    needs_root
    cputop "${COUNTING[@]}" work threads 10000 '{' calls 1 meet 10000 calls 1 '}'
    accounts_for 20000
    sampled 'summary.lost > 0 or (rows("stack") | group_by(.tid) | length == 10000 and all(samples == 2))'
}

@test "cputop: an attach to 10,000 threads, or as many as there are descriptors for" {
    needs_root
    local threads=$(($(ulimit -Hn) / $(getconf _NPROCESSORS_CONF) - 100))
    ((threads <= 10000)) || threads=10000
    start_work "spawn $threads { meet $((threads + 1)) calls 2 } touch ready await go meet $((threads + 1))"
    eventually test -e ready
    attach
    touch go
    wait "$monitor"
    wait "$target"
    accounts_for $((2 * threads))
}

@test "cputop: 10,000 short children, and 1,000 that exec" {
    needs_root
    cputop "${COUNTING[@]}" work fork 10000 '{' calls 3 '}' fork 1000 '{' exec work name new calls 3 '}'
    accounts_for 33000
    sampled 'summary.lost > 0 or (map(select(.name == "new")) | samples) == 3000'
}

@test "cputop: a storm of signals at the monitor and its target" {
    needs_root
    start cputop "${COUNTING[@]}" work touch ready repeat 1000 '{' calls 20 signals 5 sleep 1 '}'
    monitor=$!
    eventually test -e ready
    target=$(<"/proc/$monitor/task/$monitor/children")
    # shellcheck disable=SC2086 # it ends with a blank
    while kill -WINCH $monitor $target && kill -CHLD $monitor && kill -STOP $monitor $target && kill -CONT $monitor $target; do :; done 2>/dev/null
    kill -CONT $monitor 2>/dev/null || true
    wait $monitor
    accounts_for 20000
}

@test "cputop: a stopped monitor holds nobody up, and accounts for what it missed" {
    needs_root
    for calls in 100 100000; do
        rm -f called
        start_work "await go calls $calls touch called await stop calls 1"
        attach
        kill -STOP "$monitor"
        touch go
        eventually test -e called
        kill -CONT "$monitor"
        eventually grep -q '"type":"stack"' out
        touch stop
        wait "$monitor"
        rm stop
        accounts_for $((calls + 1))
        sampled 'samples + summary.lost | between($calls; $calls + 5)' --argjson calls $calls
    done
}

@test "cputop: a closed pipe ends the sampling, and not the target" {
    needs_root
    start_work 'until go { calls 1 sleep 1 }'
    timeout 60 cputop -c "$CALLS" --format json -p "$target" | head -n 1 >/dev/null
    [[ ${PIPESTATUS[0]} =~ ^(1|141)$ ]]
    is_in_state "$target" RS
    cputop -c "$CALLS" --format json -o - work calls 1 sleep 2500 calls 1 touch finished | head -n 1 >/dev/null
    [[ -e finished ]]
}

@test "cputop: a full disk, in every format" {
    needs_root
    unshare -m true || skip 'needs a mount namespace'
    mkdir disk
    for options in '--record disk/out' '--sort thread -o disk/out' '--format json -o disk/out' '--format html -o disk/out'; do
        rm -f finished
        run -125 unshare -m sh -c "mount -t tmpfs -o size=8k none disk &&
            exec cputop -c $CALLS $options work threads 500 { calls 1 } sleep 1200 touch finished"
        [[ $output == *'cannot write to disk/out: No space left on device'* && -e finished ]]
    done
}

@test "cputop: under any limit on memory or descriptors, it reports in full or says what it lacks" {
    needs_root
    local limits=(-n\ {4..32})
    # The sanitizers cannot start under these.
    [[ $CPC_BUILD == */sanitize ]] || limits+=(-d\ {400..12000..200} -v\ {8000..40000..500})
    for limit in "${limits[@]}"; do
        rm -f out
        # With too little, neither program can be loaded.
        bash -c 'ulimit $0; cputop --version && work calls 1' "$limit" &>/dev/null || continue
        run bash -c 'exec 3>&- 4>&-; ulimit $0; exec cputop "$@" work calls 20' "$limit" "${COUNTING[@]}"
        echo "$limit: $status $output"
        case $status in
        0) [[ $output =~ 'no names for'.*(memory|descriptor|'open files') ]] && sampled 'samples == 20' || accounts_for 20 ;;
        125) [[ $output =~ memory|descriptor|'open files' ]] ;;
        *) false ;;
        esac
    done
}

# cost SIZE OPTION...: the milliseconds of CPU time and the KiB that a replay of ./SIZE takes.
cost() {
    command time -f '%U %S %M' -o cost cputop --replay "$@" -o /dev/null
    awk '{ print int(1000 * ($1 + $2)), $3 }' cost
}

@test "cputop: each report's time and memory grow no faster than the recording" {
    type -P time || skip 'needs GNU time'
    for size in 10000 80000; do
        { head -n 1 "$FIXTURE" && awk -v size=$size 'BEGIN {
            for (i = 1; i <= size; i++) {
                printf "{\"type\":\"symbol\",\"name\":\"f.%d\",\"lines\":{\"/absent.c\":[[%d,1]]}}\n", i, i
                printf "{\"type\":\"stack\",\"frames\":[\"main\",\"g%d\",\"h%d\",\"f.%d\"],\"samples\":1,\"tid\":%d}\n", i % 97, i % 89, i, i
            } }' && echo '{"type":"end","status":0}'; } >$size
    done
    for report in --call-graph={flat,graph,fractal},0 --sort=thread,symbol --annotate=f --format={folded,html,json}; do
        read -r short small < <(cost 10000 "$report")
        read -r long large < <(cost 80000 "$report")
        echo "$report: $short ms and $small KiB, then $long ms and $large KiB"
        ((long < 20 * (short + 10) && large < 10 * small))
    done
}

@test "cputop: memory stays flat while threads and programs come and go" {
    needs_root
    local seconds=${STRESS_SECONDS:-600} monitors=() early=()
    start_work 'until go { serial 2 { spin 1 } fork 1 { exec work spin 2 } sleep 10 }'
    for options in "-g -p $target" "--format html -p $target" "--format json --record /dev/null -p $target"; do
        # shellcheck disable=SC2086
        start cputop -c cpu-clock:u -o /dev/null $options
        monitors+=($!)
    done
    sleep $((seconds / 4))
    for monitor in "${monitors[@]}"; do early+=("$(resident "$monitor")"); done
    sleep $((seconds * 3 / 4))
    for i in "${!monitors[@]}"; do
        echo "${early[i]} KiB, then $(resident "${monitors[i]}")"
        (($(resident "${monitors[i]}") <= early[i] + 1024))
    done
    touch go
    for monitor in "${monitors[@]}"; do wait "$monitor"; done
}
