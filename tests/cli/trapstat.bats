#!/usr/bin/env bats
# shellcheck disable=SC2154
# trapstat on the live machine.

load ../lib/monitors

@test "a command's own traps, with its threads and children" {
    needs_root
    trapstat -a --format json --output out work faults 1000 kernel-faults 500 \
        threads 2 '{' calls 2000 '}' fork 1 '{' faults 1000 naps 20 '}'
    holds out 'rows("total")[0].counts | (.["page-fault-user"] | between(2000; 2300)) and
        (.["page-fault-kernel"] | between(500; 600)) and .["page-fault"] == .["page-fault-user"] + .["page-fault-kernel"] and
        (.syscall | between(4520; 4700)) and .["context-switch"] >= 20 and (has("timer") | not)'
}

@test "a command's table goes to stderr, in one column, and its status is passed on" {
    needs_root
    run -7 --separate-stderr trapstat -a -e page-fault work faults 1000 exit 7
    same "$output" ''
    [[ $stderr =~ ^'vct name                |'\ +pid[0-9]+$'\n'-+\+-+$'\n  - page-fault          |'\ +1[01][0-9][0-9]$ ]]
    # Without -a it is a rate.
    trapstat -P -e page-fault --output out --record saved work faults 1000
    same "$(cut -d' ' -f5 out)" "$(jq 'select(.type == "total") | .counts["page-fault"] / .seconds | round' saved)"
    run -127 trapstat -e page-fault ./absent
}

@test "-p counts a running process until it ends" {
    needs_root
    work touch ready await go faults 3000 3>&- &
    local target=$!
    eventually test -e ready
    start_ticking trapstat -e page-fault -p "$target" 0.02
    touch go
    wait "$target" "$monitor"
    monitor=
    holds out 'rows("total")[0].counts["page-fault"] | between(3000; 3050)'
}

@test "--system-wide counts every CPU while the command runs" {
    needs_root
    trapstat --system-wide --format json --output out taskset -c "$(own_cpu)" work faults 5000 calls 5000 spin 50
    holds out "rows(\"tick\") | length == $(getconf _NPROCESSORS_ONLN) and
        any(.cpu == $(own_cpu) and .counts[\"page-fault\"] >= 5000 and .counts.syscall >= 5000 and
            (.counts | keys | any(test(\"timer\"))))"
}

@test "-r gives counts for each sample, and -P five fields" {
    needs_root
    trapstat -P -r 20 -e context-switch -c "$(own_cpu)" --record saved 1 3 >out
    same "$(<out)" "$(jq -r 'select(.type == "tick") | "\(.time * 1e9 | round) \(.cpu) - context-switch \(.counts["context-switch"] // 0)"' saved)"
    holds saved 'rows("tick") | length | between(1; 3)'
}

@test "an ordinary user gets the interrupts, and is told what is missing" {
    needs_nobody trapstat work
    "${nobody[@]}" trapstat --system-wide work spin 50 2>out
    grep -q 'missing page-fault.*perf_event_paranoid' out
    grep -Eq '^  - syscall +\|( +-)+$' out
    grep -Eq 'timer +\|( +[0-9.]+)+$' out
    refuses 1 "cannot count 'syscall'" "${nobody[@]}" trapstat -e syscall 0.01 1
    "${nobody[@]}" trapstat -a --format json --output - work faults 1000 kernel-faults 500 >out
    holds out 'rows("total")[0].counts | (.["page-fault"] | between(1500; 1800)) and .syscall == null'
}

@test "bad usage gets one message and status 2" {
    local words arguments
    while IFS='|' read -r words arguments; do
        read -ra arguments <<<"$arguments"
        refuses 2 "$words" trapstat "${arguments[@]}"
    done <<'END'
would undo|-t -T
leave out -e|-t -e syscall
nearest: syscall|-e sycall
bad rate '0'|-r 0
bad rate '5001'|-r 5001
is not online|-c 8000
bad CPU list|-c x
no cpuset 'nope'|-C nope
-c or with -C, not both|-c 0 -C /
--since-boot reads once|--since-boot 1
need --system-wide|-e timer true
belong to no one CPU|-c 0 true
leave out -p|--system-wide -p 99999999
use --output|-o out.txt
bad interval '0'|0
END
    refuses 1 'no process 99999999' trapstat -p 99999999
}

@test "no tracepoint is left behind in the socket that it is closed through" {
    needs_root
    unshare -n true || skip 'needs a network namespace'
    # shellcheck disable=SC2016 # the inner shell expands it
    unshare -n sh -c 'for _ in 1 2 3 4 5; do cputrack -c sched:sched_switch,sched:sched_wakeup true; done
        for _ in $(seq 100); do [ "$(wc -l </proc/net/unix)" -gt 1 ] || exit 0; sleep 0.1; done; exit 1'
}
