#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2046,SC2154 # $ is for jq or sh, again gives words, and bats sets variables
# procstat stack: known stacks, owners and deadlocks, and a target that never notices.

load ../lib/procstat

switches() {
    cat /proc/"$target"/task/*/status | grep ctxt_switches
}

@test "stack: two threads deadlock" {
    stuck_in circle 2 plain
    settles_to stack 'rows("deadlock") | length == 1'
    seen stack 'thread("diner-0") as $a | thread("diner-1") as $b |
        $a.mutex.owner == $b.tid and $b.mutex.owner == $a.tid and $b.mutex.name == "forks" and
        ($a | .state == "sleeping" and .call == "futex" and calls(["dine", "take_second"])) and
        (thread("stuck") | .mutex == null and calls(["main", "rest"]))'
    run -0 procstat stack "$target"
    [[ ${lines[0]} == "$target:"$'\t'"stuck circle 2 plain" ]]
    [[ $output == *'Deadlock: 2 threads'*'[diner-0] waits for mutex 0x'*'(forks+0x'*'[diner-1]'* ]]
    grep -qE '^ [0-9a-f]{16} take_second \(\) \+ [0-9a-f]+$' <<<"$output"
}

@test "stack: circles of three, and of one, over each kind of mutex" {
    for kind in plain recursive robust; do
        stuck_in circle 3 "$kind"
        settles_to stack 'rows("deadlock") | length == 1 and
            (.[0].threads | map([.name, .mutex.owner_name]) | sort) ==
                [["diner-0", "diner-1"], ["diner-1", "diner-2"], ["diner-2", "diner-0"]]'
    done
    stuck_in circle 1 plain
    settles_to stack 'rows("deadlock")[0].threads | length == 1'
}

@test "stack: the owners of mutexes that inherit priority" {
    # The kernel refuses the wait that would close the circle, which leaves two.
    stuck_in circle 3 inherit
    settles_to stack 'map(select(.mutex) | (.mutex.owner_name[-1:] | tonumber) - (.name[-1:] | tonumber)) |
        length == 2 and all(. == 1 or . == -2)'
}

@test "stack: waits that time out are no deadlock" {
    stuck_in circle 2 timed
    settles_to stack '(map(select(.mutex.timed)) | length == 2) and rows("deadlock") == []'
}

@test "stack: a mutex's owner is named, and a condition is no mutex" {
    stuck_in held
    settles_to stack 'thread("holder") as $holder | $holder.call == "read" and
        (thread("waiter").mutex | .name == "ledger" and .owner == $holder.tid) and
        (map(select(.call == "futex")) | length == 2) and (map(select(.mutex)) | length == 1) and
        rows("deadlock") == []'
    run -0 procstat stack "$target"
    [[ $output == *'[odd\x1b[2J'$'\xef\xbf\xbd''\x0a]'* ]]
}

@test "stack: an owner that has ended" {
    stuck_in orphan
    settles_to stack 'thread("waiter").mutex | .name == "ledger" and .owner_found == false'
}

@test "stack: sleepers are never woken, and their frames are eu-stack's" {
    stuck_in sleepers 3
    settles_to stack 'rows("stack") | length == 4 and all(.call == "pause" and .incomplete == null)'
    before=$(switches)
    procstat stack "$target" >ours
    [[ $(uname -m) != x86_64 || $(switches) == "$before" ]]
    needs_command eu-stack
    diff <(awk '/^ [0-9a-f]+ /{ print "0x" $1 }' ours) \
        <(DEBUGINFOD_URLS='' eu-stack -p "$target" | awk '/^#/ { print $2 }')
}

@test "stack: groups, chosen threads, depth and lines" {
    stuck_in sleepers 40
    settles_to 'stack --group' 'rows("stack") | map(.samples) == [40, 1] and
        (.[0] | (.threads | length) == 40 and calls(["sleeper", "outer", "inner", "rest"]))'
    [[ $(procstat stack -g "$target" | grep -c -e '--  40 threads  --' -e ' outer ') == 2 ]]
    [[ $(procstat stack "/proc/$target/$target" | grep -c lwp#) == 1 ]]
    seen 'stack --depth 2' 'rows("stack") | all((.frames | length) == 2 and (.incomplete | test("--depth")))'
    seen 'stack --lines' 'rows("stack")[0] | .details[.frames | index("main")] |
        (.file | endswith("stuck.c")) and .line > 0'
}

@test "stack: folded and drawn, grouped or not, as cputop replays it" {
    stuck_in sleepers 40
    settles_to 'stack --group' 'rows("stack") | map(.samples) == [40, 1]'
    procstat stack --format folded "$target" | sort >stacks
    [[ $(grep -c ';sleeper;outer;inner;rest;.* 40$' stacks) == 1 && $(wc -l <stacks) == 2 ]]
    procstat stack --group --format folded "$target" | sort | diff - stacks
    cputop --replay out --format folded | sort | diff - stacks
    procstat stack --format html --output page "$target"
    grep -q '"summary":"41 threads",.*"unit":"threads"' page
    [[ $(stat -c %a page) == 600 ]]
    run -2 procstat map --format folded "$target"
    [[ $output == *'use procstat stack'* ]]
}

@test "stack: a running thread, a frame pointer and a signal handler" {
    stuck_in busy
    settles_to stack '(thread("spinner") | .state == "running" and .call == null and .frames[-1] == "spin") and
        (thread("handler") | calls(["stay_in_handler", "rest"]) and calls(["be_interrupted"])) and
        (thread("poller") | calls(["poll_nothing"])) and all(.incomplete == null)'
    seen 'stack --no-stop' 'thread("spinner") | .frames == [] and (.incomplete | test("--no-stop"))'
}

@test "stack: no call of the target fails" {
    needs_x86_64
    stuck_in busy
    for _ in 1 2 3; do
        settles_to stack 'thread("poller") | .call == "epoll_wait" and .incomplete == null'
    done
    [[ ! -e disturbed ]]
}

@test "stack: a call that a pause would change is left alone, and its stack says so" {
    start waiter
    target=$!
    eventually test -e ready
    settles_to stack 'rows("stack") | length == 12 and all(.state == "sleeping")'
    seen stack 'rows("stack") | map(select(.name | startswith("safe"))) |
        length == 4 and all(.incomplete == null and calls(["wait_in_frame"]))'
    seen stack 'rows("stack") | map(select(.name | startswith("frail"))) |
        length == 7 and all(.frames != [] and (.incomplete // "--stop" | test("--stop")))'
    [[ ! -e disturbed ]]
    procstat stack --stop "$target" >out
    eventually test -e disturbed
}

@test "stack: a thread that runs in a call is not cut short, with perf or without" {
    start waiter random
    target=$!
    eventually test -e ready
    procstat stack $(again 3) >out
    without perf 13 procstat stack "$target" >out
    [[ ! -e disturbed ]]
}

@test "stack: where perf is refused, a thread that computes is paused" {
    stuck_in spinners 1
    as=(without perf 13)
    settles_to stack 'thread("spinner") | .incomplete == null and calls(["spin"])'
}

@test "stack: a stopped process stays stopped, and keeps its pending signal" {
    stuck_in busy
    kill -STOP "$target"
    eventually all_threads_are T
    kill -TERM "$target"
    seen stack 'rows("stack") | length == 4 and all(.state == "stopped" and (.frames | length) > 0)'
    eventually all_threads_are T
    kill -CONT "$target"
    ends_with 143 "$target"
}

@test "stack: no signal is lost and no thread is left stopped, even if procstat is killed" {
    stuck_in signals
    procstat stack --stop "$target"{,,,}{,,} >/dev/null
    for delay in 0.00{1..9} 0.0{1..4}; do
        timeout -s KILL "$delay" procstat stack --stop "$target"{,,,,,,,}{,,,} >/dev/null 2>&1 || true
    done
    eventually all_threads_are RS
    [[ ! -e disturbed ]]
}

@test "stack: a procstat that is stopped holds no thread" {
    stuck_in spinners 3
    start setsid procstat stack --stop --output /dev/null $(again 20000)
    monitor=$!
    eventually kill -0 -- "-$monitor"
    for _ in {1..10}; do
        eventually grep -qs '^TracerPid:.[1-9]' /proc/"$target"/task/*/status
        kill -STOP -- "-$monitor"
        eventually is_in_state "$monitor" T
        eventually all_threads_are RS
        kill -CONT -- "-$monitor"
    done
}

@test "stack: threads that end between being listed and read spoil nothing" {
    stuck_in churn
    procstat stack --format json $(again 40) >out
    # glibc has no unwind rule just after the system call in clone3, where a sample can fall.
    each_report 'rows("deadlock") == [] and (rows("stack") | all(.mutex.owner != .tid and .frames != []) and
        (map(select(.frames | index("churn") or index("main"))) | length <= 4) and
        (map(select((.frames | index("churn") or index("main")) or (.incomplete and .frames == ["clone3"]))) | length >= 4))'
}

# ptrace says ESRCH for the one that is gone, and EPERM for the main thread, which is a zombie.
@test "stack: threads that end just before they are paused spoil nothing" {
    stuck_in leaving
    settles_to stack 'rows("stack") | length == 3 and any(.call == "pause")'
    start hindered late-ptrace procstat stack --stop --format json --output out "$target"
    eventually test -e delayed
    touch go
    eventually is_in_state "$target" Z
    eventually grep -qx 'Threads:.2' "/proc/$target/status"
    touch proceed
    ends_with 0 $!
    holds out 'rows("stack") | length == 1 and (.[0] | .incomplete == null and (.frames | index("sleeper")))'
}

@test "stack: a second thread's exec hangs neither process, and mixes no two programs" {
    stuck_in execs 4
    timeout -s KILL 60 procstat stack --format json $(again 20) >out || grep -q 'faster than' out
    each_report '.[0].argv == ["stuck", "execs", "4"] and
        (rows("stack") | all(.name != "spinner" or (.frames | index("spin"))))'
}

@test "stack: a thread in uninterruptible sleep is reported, and goes on" {
    stuck_in vfork
    eventually is_in_state "$target" D
    seen stack 'thread("stuck") | .state == "disk sleep" and .call == "clone" and (.frames | length) > 0'
    touch go
    eventually test -e 'done'
}

@test "stack, map and files: the main thread has ended" {
    stuck_in headless
    eventually is_in_state "$target" Z
    settles_to stack 'rows("stack") | .[0].state == "zombie" and (.[1] | calls(["outer", "inner"]))'
    seen map 'any(.label == "stack")'
    seen files 'any(.fd == 1)'
}

@test "stack: where ptrace is refused, sleepers are still shown, and the rest is an error" {
    stuck_in busy
    settles_to stack 'thread("spinner") and thread("handler").call == "pause"'
    ASAN_OPTIONS=detect_leaks=0 run -1 --separate-stderr without ptrace 1 procstat stack --stop "$target"
    [[ $stderr == *'cannot pause a thread'* && $output == *' main () '* ]]
}

@test "stack: another mount namespace and pid namespace" {
    needs_root
    unshare -mpf true || skip 'namespaces are not allowed here'
    # Here the path is another program's. Run by the loader, the file is not /proc/PID/exe either.
    mkdir hidden
    cp "$CPC_BUILD/tests/work" hidden/inside
    start unshare -mpf --kill-child sh -c \
        'mount -t tmpfs none hidden && cp "$0" hidden/inside && exec "$1" hidden/inside circle 2 plain' \
        "$CPC_BUILD/tests/stuck" "$(readelf -l hidden/inside | sed -n 's/.*interpreter: \(.*\)]/\1/p')"
    eventually test -e ready
    target=$(pgrep -P "$!")
    # Without these capabilities, map_files is closed too.
    for dropped in +sys_admin -all,+sys_ptrace; do
        as=(setpriv --bounding-set "$dropped")
        settles_to stack 'thread("diner-0") as $a | ($a | calls(["dine", "take_second"])) and
            thread("diner-1").mutex.owner == $a.tid and (rows("deadlock") | length == 1)'
    done
}

@test "stack: a core has the same frames and the same deadlock" {
    stuck_in circle 3 plain
    settles_to stack 'rows("deadlock") | length == 1'
    mv out live
    dump_target
    seen stack 'def facts: rows("stack") | map([.tid, .call, .frames, .mutex.owner]) | sort;
        facts == ($live | facts) and (rows("deadlock")[0].threads | length == 3)' --slurpfile live live
}

@test "stack: python3" {
    needs_command python3
    start python3 -c 'import threading, time
threading.Thread(target=time.sleep, args=(600,)).start()
open("ready", "w")
time.sleep(600)'
    target=$!
    eventually test -e ready
    settles_to stack 'rows("stack") | length == 2 and
        all(.state == "sleeping" and .incomplete == null and calls(["_PyEval_EvalFrameDefault"]))'
}
