#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# Known answers for a launched command, its threads and its children.

load ../lib/cputrack

@test "the total of threads and children is exact, and the ticks never exceed it" {
    track_work '-T 0.005' 'calls 1 threads 8 { calls 10 fork 2 { calls 100 } sleep 20 } fork 3 { exec work serial 2 { calls 1000 } }'
    counted '(total | calls) == 7681 and (rows("exit") | map(calls)) == [7681]'
    counted '(rows("tick") | map(calls) | add // 0) <= 7681 and all(.tid == null and .missing == null)'
}

@test "faults are counted in user and kernel mode, unless one is asked for" {
    track -c page-faults,page-faults:u,page-faults:k work faults 3000 kernel-faults 2000
    counted 'total.counts | (.["page-faults:u"] | between(3000; 3300)) and
        (.["page-faults:k"] | between(2000; 2100)) and
        .["page-faults"] == .["page-faults:u"] + .["page-faults:k"]'
}

@test "late threads that live some 100 us each have an exact total" {
    track_work '-f -T 0.01' 'sleep 30 serial 200 { calls 7 }'
    counted '(rows("lwp_exit") | map(select(.tid != .pid) | calls)) == [range(200) | 7]'
    counted '(rows("lwp_create") | length) == 200 and (total | calls) == 1400'
}

@test "threads add up to their process, and processes to the total" {
    track -f -c "$CALLS,page-faults,context-switches,task-clock" \
        work calls 3 threads 5 { faults 50 fork 2 { threads 3 { calls 10 naps 2 } } }
    counted 'def sum: map(.counts | [.[]]) | transpose | map(add);
        (rows("exit") | length) == 11 and (total | calls) == 303 and
        (rows("lwp_exit") | group_by(.pid) | map(sum)) == (rows("exit") | group_by(.pid) | map(sum))
        and (rows("exit") | sum) == ([total] | sum)'
}

@test "children of vfork and posix_spawn are followed" {
    printf 'all: a b c\na b c:\n\t@work calls 1000\n' >Makefile
    MAKEFLAGS='' track -f -c "$CALLS" make -j3
    counted '(rows("exit") | map(select(.name == "work") | calls)) == [1000, 1000, 1000]'
}

@test "totals run on across an exec from a second thread" {
    local steps='calls 1 spawn 2 { meet 3 sleep 60000 } serial 1 { meet 3 calls 20 exec work calls 300 }'
    track_work '' "$steps"
    counted '(total | calls) == 321'
    track_work -f "$steps"
    counted '(rows("lwp_exit") | map(calls) | sort) == [0, 0, 1, 320] and
        (rows("exit") | map(calls)) == [321] and rows("exec")[0].args == "work calls 300"'
}

@test "a tick has what came before an exec" {
    track_work '-f -T 0.05' 'calls 1 exec work calls 20 exec work calls 300 sleep 250'
    counted '(rows("tick") | map(calls) | add) == 321 and (total | calls) == 321'
}

@test "counting goes on when the first thread leaves early" {
    for flags in '' -f; do
        track_work "$flags" 'calls 5 spawn 2 { sleep 30 serial 1 { calls 100 } } leave'
        counted '(rows("exit") | map(calls)) == [205] and (total | calls) == 205'
    done
}

@test "a command that is killed still has its totals" {
    for flags in '' -f; do
        run -137 track_work "$flags" 'spawn 3 { sleep 60000 } serial 2 { calls 21 } kill 9'
        counted '(rows("exit") | map(calls)) == [42] and .[-1].status == 137'
    done
}

@test "a child that outlives the command is counted so far, and runs on" {
    for flags in -e -f; do
        rm -f go begun ended
        track "$flags" -c "$CALLS" sh -c 'work calls 1000 touch begun await go touch ended & work await begun' 3>&-
        counted 'total | calls | between(1000; 1002)'
        touch go
        eventually test -e ended
    done
}

@test "a thread that slept counted an exact 0" {
    track -f -T 0.01 -c page-faults work sleep 300
    counted 'rows("tick") | any(.counts["page-faults"] == 0) and all(.missing == null and .estimated == null)'
}

@test "context switches that tracing causes are not charged" {
    # Each signal stops the thread for us. Being pushed off a busy CPU is the thread's own.
    track -f --summary -c context-switches work signals 2000 naps 20
    counted 'rows("usage")[0] as $usage | ($usage.voluntary_switches | between(10; 60)) and
        (total.counts["context-switches"] - $usage.involuntary_switches | between(-100; 100))'
}

@test "each signal of a storm reaches its thread once" {
    track_work -f 'threads 4 { signals 500 calls 5 }'
    counted '(total | calls) == 20'
}

@test "sets take turns, and a total says how long its set ran" {
    for flags in -e -f; do
        rm -f go
        start_monitor "$flags" -c page-faults -c context-switches work await go
        eventually grep -q '"type":"tick".*"set":1' out
        touch go
        wait "$monitor"
        counted '(rows("tick") | map(.set)[:2]) == [0, 1] and
            (rows("total") | length == 2 and all(.seconds < .time))'
    done
}

@test "a set that never had a turn is missing" {
    track -T 100 -c page-faults -c context-switches true
    counted 'total | .counts["context-switches"] == null and (.missing[] | test("never had a turn"))'
}

@test "--passes gives exact totals of every set" {
    for flags in -e -f; do
        track "$flags" --passes -c "$CALLS" -c page-faults work threads 2 { calls 50 faults 1000 }
        counted 'rows("total") | (.[0] | calls) == 100 and (.[1].counts["page-faults"] | between(2000; 2300))'
    done
}

@test "a child that outlives one pass is not counted in the next" {
    echo 'if test -e begun; then touch go; exec work await ended; fi
        work touch begun await go fork 3 { calls 1000 } touch ended &
        exec work await begun' >job
    track -f --passes -c page-faults -c "$CALLS" sh job 3>&-
    counted 'total | calls | between(0; 2)'
}

@test "--passes gives each pass the same input file, and says when they end differently" {
    echo line >input
    run -0 track --passes -c page-faults -c cs cat <input
    [[ $output == $'line\nline' ]]
    run -1 track --passes -c page-faults -c cs sh -c 'test ! -e mark && touch mark'
    [[ $output == *'pass 2 ended with status 1'* ]]
}

@test "2,000 threads work under a soft limit of 1,024 descriptors" {
    [[ $(ulimit -Hn) -ge 4200 ]] || skip 'the hard limit is too low'
    ulimit -Sn 1024
    track_work '-f -T 0' 'threads 2000 { meet 2000 calls 3 }'
    counted '(rows("lwp_exit") | length) == 2001 and (total | calls) == 6000'
    start_work 'spawn 2000 { sleep 60000 } touch grown await go serial 3 { calls 3 } exit 0'
    eventually test -e grown
    attach_and_finish -c "$CALLS"
    counted '(total | calls) == 9'
}

@test "under too low a hard limit the need is stated, and no total is printed" {
    run -125 prlimit --nofile=64 cputrack -f --format json -o out -c page-faults,cs \
        work threads 100 { meet 100 } touch ended
    [[ $output == *descriptors* && $output =~ \ 2[0-9][0-9] && -e ended ]]
    counted 'rows("total") == [] and rows("exit") == []'

    start_work 'spawn 100 { sleep 60000 } touch grown sleep 60000'
    eventually test -e grown
    for flags in -e -f; do
        run -1 prlimit --nofile=64 cputrack "$flags" -c page-faults,cs -p "$target"
        [[ $output == *descriptors* && $output =~ \ 2[0-9][0-9] && $output != *total* ]]
    done
}

@test "trapstat counts a command with its children, and passes on its status" {
    run -7 trapstat --format json --output out work fork 2 { calls 5000 faults 1000 } exit 7
    counted 'total.counts | (.syscall | between(10000; 10200)) and (.["page-fault"] | between(2000; 2300))'
}

@test "trapstat -p counts a running process" {
    start_work 'await go threads 2 { calls 50000 }'
    start trapstat --format json --output out -p "$target" 0.02
    monitor=$!
    eventually grep -qs '"type":"tick"' out
    touch go
    wait "$monitor"
    counted 'total.counts.syscall | between(100000; 103000)'
}

@test "presets on a command are all counted, and a set with no turn has no share" {
    track --preset os --preset os work faults 10
    counted 'rows("total") | length == 2 and all(.counts["page-faults"] > 10 and .ran == null)'
    track -c page-faults -c task-clock -T 100 true
    counted 'total | .counts["task-clock"] == null and .ran == null'
}

@test "a command that leaves processes running gets a note, and no other does" {
    for flags in -e -f; do
        rm -f go
        track "$flags" -c page-faults sh -c 'setsid work await go touch ended 3>&- &'
        touch go
        eventually rm ended
        counted 'map(select(.type == "note")) | length == 1 and (.[0].text | test("left processes running"))'
        track "$flags" -c page-faults work fork 3 { threads 2 { calls 1 } }
        counted 'all(.type != "note")'
    done
}

@test "the summary has nothing from before the count began" {
    start_work 'spin 200 touch spun await go'
    eventually test -e spun
    kill -STOP "$target"
    eventually is_in_state "$target" T
    track -f --summary -T 0.01 -N 1 -c page-faults -p "$target"
    counted 'map(select(.type == "process")) | length == 1 and .[0].cpu_seconds < 0.1'
    for _ in {1..20}; do
        track --summary -c page-faults true
        counted 'map(select(.type == "usage"))[0] | .main_thread_wait_seconds <= .real_seconds'
    done
}
