#!/usr/bin/env bats
# callstat: when the target, the output or callstat itself is killed, stopped or confined.
# shellcheck disable=SC2016,SC2154 # inner shells have their own variables, and bats sets stderr

load ../lib/callstat

@test "a target killed from a second thread has its totals" {
    run -137 count -S -L -u a.out:leaf callmaker leaves 2 thread syscalls 5 leaves 3 raise 9
    called 'call("getppid").calls == 5 and (call("leaf") | .calls == 5 and .untimed == null) and last.status == 137'
}

@test "an exec from a second thread is one call, and counting goes on" {
    count -L callmaker syscalls 3 thread syscalls 4 exec callmaker syscalls 5
    called 'call("getppid").calls == 12 and (call("execve") | .calls - .errors == 2 and .untimed == null)'
}

@test "a target that stops itself stays stopped, and neither that nor a stopped callstat loses a call" {
    start callstat --format json -o out -S -u a.out:leaf callmaker await leaves 2 raise "$(kill -l STOP)" syscalls 50 leaves 5
    local tracer=$! target
    eventually test -e ready
    target=$(pgrep -P "$tracer" -x callmaker)
    touch go
    eventually is_in_state "$target" T
    sleep 0.1
    is_in_state "$target" T
    kill -STOP "$tracer"
    kill -CONT "$target"
    eventually is_in_state "$target" Z
    kill -CONT "$tracer"
    wait "$tracer"
    called 'call("getppid").calls == 50 and call("leaf").calls == 7 and summary.lost == 0'
}

@test "after a closed pipe or a full disk, the command still loads its libraries and ends" {
    local command=(sh -c 'callmaker syscalls 5000 load 1 && touch ended')
    { callstat -f --trace --stacks 2 -o - "${command[@]}" 2>errors || echo $? >status; } | true
    [[ $(<status) == 125 && $(<errors) != *'Broken pipe'* ]]
    rm ended
    run -125 callstat -f --trace --stacks 2 -o /dev/full "${command[@]}"
    [[ $output == *'No space left'* && -e ended ]]
}

@test "calls that a seccomp filter refuses are errors, and a filter on callstat is named" {
    count -S -L --errno -u a.out:leaf callmaker syscalls 2 confine 13 syscalls 5 leaves 3
    called '(call("getppid") | .calls == 7 and .errnos == {EACCES: 5}) and (call("leaf") | .calls == 3 and .untimed == null)'
    # The sanitizer's check for leaks never ends without getppid.
    ASAN_OPTIONS=detect_leaks=0 run -125 callmaker confine 1 exec callstat touch ran
    [[ $output == *'seccomp profile'* && ! -e ran ]]
}
