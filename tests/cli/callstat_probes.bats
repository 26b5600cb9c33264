#!/usr/bin/env bats
# callstat: functions, stacks and methods.
# shellcheck disable=SC2016 # jq's variables

load ../lib/callstat

@test "functions are counted exactly, in threads and behind a wrapper" {
    count -u 'a.out:l*,fib,!load,!leaves' env callmaker threads split 10 fib 10
    called '(rows("call") | map({(.name): .calls}) | add) == {fib: 708, leaf: 120, left: 80}'
}

@test "children count only with -f" {
    # With -f the probes are in the file, so it must be this test's own.
    cp "$(type -P callmaker)" own
    count -u own:leaf ./own fork leaves 20
    called 'call("leaf").calls == 20'
    count -f -u own:leaf sh -c './own fork leaves 20; ./own leaves 1'
    called 'call("leaf").calls == 41'
}

@test "a library from dlopen is probed before its first call" {
    count -u libm:cbrt callmaker load 25
    called 'call("cbrt") | .calls == 25 and .object == "libm.so.6"'
}

@test "histograms of arguments and results" {
    count -u a.out:leaf --histogram arg0 callmaker split 5
    called 'call("leaf").histogram.buckets == [{low: 64, high: 127, calls: 10}, {low: 4096, high: 8191, calls: 5}]'
    count -u a.out:leaf --histogram return callmaker leaves 3
    called 'call("leaf").histogram.buckets == [{low: 1, high: 1, calls: 1}, {low: 2, high: 3, calls: 2}]'
}

@test "stacks are right without frame pointers, and named after the exit" {
    count -u a.out:leaf --stacks 3 callmaker split 100
    called 'rows("stack") | map([.frames, .samples]) == [[["split", "left", "leaf"], 200], [["split", "right", "leaf"], 100]]'
    count -f --stacks 20 callmaker fork syscalls 50
    called 'rows("stack")[0] | .name == "getppid" and .samples == 100 and .frames[0] == "_start" and .frames[-1] == "syscall"'
}

@test "stacks are folded and drawn, live as in a replay" {
    callstat -u a.out:leaf --stacks 3 --format folded -o folded --record run callmaker split 100
    [[ $(<folded) == $'leaf;split;left;leaf 200\nleaf;split;right;leaf 100' ]]
    callstat --replay run --format folded | diff - folded
    cputop --replay run --format folded | diff - folded
    callstat -u a.out:leaf --stacks 3 --format html -o page callmaker split 100
    grep -q '"summary":"300 calls in .*"unit":"calls"' page
    callstat -u a.out:leaf --stacks 3 --table-size 1 --format folded -o folded callmaker split 100
    [[ $(<folded) == $'leaf;split;left;leaf 200\nleaf;[no stack] 100' ]]
    run -2 callstat --format folded true
    [[ $output == *'add --stacks'* ]]
    run -2 callstat --stacks 3 -T 1 --format html true
    [[ $output == *'leave out -T'* ]]
}

@test "--trace nests functions" {
    run -0 callstat --trace -u a.out:left,leaf callmaker split 1
    [[ ${lines[0]} == '-> left(0x64, '* && ${lines[1]} == '  -> leaf(0x64, '* ]]
    [[ ${lines[2]} == '  <- leaf() = 101' && ${lines[3]} == '<- left()'* ]]
}

@test "-p probes a deleted program, and neither Ctrl-C nor kill -9 leaves a probe in it" {
    cp "$(type -P callmaker)" own
    start ./own await leaves 7
    local target=$! range signal
    eventually test -e ready
    range=$(awk '$2 == "r-xp" { sub("-", " ", $1); print $1; exit }' "/proc/$target/maps")
    rm own
    code() { dd if="/proc/$target/mem" bs=4096 skip=$((0x${range% *} / 4096)) count=$(((0x${range#* } - 0x${range% *}) / 4096)) status=none; }
    is_untouched() { code | cmp -s - before; }
    code >before
    for signal in INT KILL; do
        attach -L -u a.out:leaf -p "$target"
        run ! is_untouched
        kill -"$signal" $!
        eventually is_untouched
        wait $! || [[ $signal == KILL ]]
        rm out
    done
    attach -u a.out:leaf -p "$target"
    touch go
    wait $!
    called 'call("leaf").calls == 7'
}

@test "kill -9 does not leave a command stopped" {
    start callstat -u libm:cbrt callmaker await load 1
    local tracer=$! target
    eventually test -e ready
    target=$(pgrep -P "$tracer" -x callmaker)
    kill -STOP "$tracer"
    touch go
    eventually is_in_state "$target" t
    kill -KILL "$tracer"
    has_gone_on() { ! is_in_state "$target" t; }
    eventually has_gone_on
}

@test "nothing to count is explained" {
    run -125 callstat -u libnothing:f true
    [[ $output == *'no such library'* && ${#lines[@]} -eq 1 ]]
    run -125 callstat -u a.out:nothing callmaker
    [[ $output == *'no function matches'* ]]
    run -0 callstat -u a.out:leaf callmaker
    [[ $output == *'were not called'* ]]
    run -125 callstat -l auto true
    [[ $output == *'no language runtime'* ]]
}

@test "methods are counted, timed and traced through Perl's and Tcl's probes" {
    interpreter tcl 1 || skip 'needs sys/sdt.h'
    count -l perl -L -S interpreter perl 10
    called '(call("main::fib") | .calls == 177 and (.seconds // .seconds_with_probes) > 0 and .untimed == null) and call("execve").calls == 1'
    run -0 callstat -l auto --trace interpreter tcl 2
    [[ $output == $'-> fib()\n  -> fib()\n  <- fib()\n  -> fib()\n  <- fib()\n<- fib()\n'* ]]
}

@test "probes outlast an exec from a second thread" {
    count -u a.out:leaf callmaker leaves 3 thread exec callmaker leaves 40
    called 'call("leaf").calls == 43'
    interpreter tcl 1 || skip 'needs sys/sdt.h'
    count -l tcl callmaker thread exec interpreter tcl 10
    called 'call("fib").calls == 177'
}

@test "a process whose first thread has ended is still probed" {
    cp "$(type -P callmaker)" own
    start ./own heir await leaves 7
    eventually test -e ready
    attach -u a.out:leaf -p $!
    touch go
    wait $!
    called 'call("leaf").calls == 7'
}
