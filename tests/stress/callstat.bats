#!/usr/bin/env bats
# callstat, where it is too slow for make test.
# shellcheck disable=SC2016,SC2154 # jq has its own variables, and run sets stderr

load ../lib/callstat

@test "callstat counts and times the calls of 10,000 threads at once" {
    count -S -L -u libc:syscall work threads 10000 '{' calls 2 meet 10000 calls 3 '}'
    called '([call("getppid", "syscall")] | all(.calls == 50000 and .untimed == null)) and summary.lost == 0'
}

@test "callstat -p joins 10,000 threads" {
    start work spawn 10000 '{' meet 10001 calls 3 '}' touch ready await go meet 10001
    eventually test -e ready
    attach -L -p $!
    touch go
    wait $!
    called '(call("getppid") | .calls == 30000 and .untimed == null) and summary.lost == 0'
}

@test "callstat follows 10,000 short children, with their functions and stacks" {
    # With -f the probes are in the file, so it must be this test's own.
    cp "$(type -P callmaker)" own
    count -f -S -L -u own:leaf work fork 10000 '{' exec ./own syscalls 2 leaves 3 '}'
    called 'call("getppid").calls == 20000 and (call("leaf") | .calls == 30000 and .untimed == null) and summary.lost == 0'
    count -f --stacks 1 work fork 10000 '{' calls 3 '}'
    called '(rows("stack") | map(select(.name == "getppid") | [.frames, .samples])) == [[["syscall"], 30000]] and summary.lost == 0'
}

@test "a storm of signals at callstat and its target changes no count" {
    start callstat --format json -o out -S -L -u a.out:leaf 0.001 callmaker await threads signals 20000 leaves 50000 syscalls 500000
    local tracer=$! target
    eventually test -e ready
    target=$(pgrep -P "$tracer" -x callmaker)
    touch go
    while kill -WINCH "$tracer" "$target" && kill -CHLD "$tracer" && kill -STOP "$tracer" "$target" &&
        kill -CONT "$tracer" "$target"; do :; done 2>/dev/null
    kill -CONT "$tracer" 2>/dev/null || true
    wait "$tracer"
    called 'call("getppid").calls == 2000000 and call("rt_sigreturn").calls == 80000
        and (call("leaf") | .calls == 200000 and .untimed == null) and summary.lost == 0'
}

@test "under any limit on memory or descriptors, callstat counts in full or fails with a message" {
    local limit options
    for limit in -d\ {500..3000..500} -d\ {4000..40000..3000} -v\ {20000..200000..20000} -n\ {4..100..4}; do
        for options in -L '-S -L --stacks 2 -u a.out:leaf -u libm:cbrt'; do
            rm -f out
            run --separate-stderr bash -c "exec 3>&- 4>&-; ulimit $limit
                exec callstat --format json -o out $options callmaker syscalls 5 leaves 3 load 2"
            echo "$limit $options: $status $stderr"
            case $status in
            0) called 'call("getppid").calls == 5 and ($options == "-L" or [call("leaf", "cbrt").calls] == [3, 2])' --arg options "$options" ;;
            125 | 127) [[ $stderr =~ memory|descriptor|'open files'|'shared librar' && $stderr != *'no such library'* ]] ;;
            *) false ;;
            esac
        done
    done
}

@test "a report that fails just as the command is being stopped never leaves it so" {
    for _ in {1..300}; do
        run -125 timeout -s KILL 20 callstat -f --trace --stacks 2 --buffer-size 1 -o /dev/full sh -c 'callmaker load 1'
    done
}

@test "a disk that fills up during a trace is reported, and the command ends" {
    unshare -m true || skip 'cannot make a mount namespace'
    mkdir small
    run -125 unshare -m sh -c 'mount -t tmpfs -o size=64k none small &&
        exec callstat --trace -o /dev/null --record small/saved work calls 20000 sleep 200 touch ended'
    [[ $output == *'small/saved: No space left'* && -e ended ]]
}

@test "timing all of the C library leaves a program's output as it was" {
    ls -l /usr/bin >listing
    local command=(sort -k5n listing)
    "${command[@]}" >alone
    count -L -u 'libc:*' "${command[@]}" >timed
    cmp alone timed
    called 'summary.lost == 0 and (call("malloc") | .calls > 0 and .untimed == null)'
}

@test "callstat's 1 ms ticks for ten minutes keep memory flat, and add up" {
    local seconds=${STRESS_SECONDS:-600} early
    # The ring is left out: it is mapped whole from the start.
    resident() { status_of "$1" RssAnon | tr -dc 0-9; }
    mkfifo rows
    start jq -n 'reduce (inputs | select(.name == "leaf" and .calls)) as $row ({}; .[$row.type] += $row.calls)' rows >sums
    local reader=$!
    start callstat --format json -o rows -S -L --trace --stacks 2 -u a.out:leaf 0.001 callmaker naps $((seconds * 1000))
    local tracer=$!
    sleep $((seconds / 10))
    early=$(resident "$tracer")
    sleep $((seconds * 8 / 10))
    echo "$early KiB, then $(resident "$tracer")"
    [[ $(resident "$tracer") -le $((early + 256)) ]]
    wait "$tracer"
    wait "$reader"
    holds sums 'first | .call == $calls and (.interval_call | between($calls - 1000; $calls))' --argjson calls $((seconds * 1000))
}
