#!/usr/bin/env bats
# callstat: system calls, reports and refusals.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; jq and inner shells have their own variables

load ../lib/callstat

@test "calls, errors and errnos are exact, from the exec on" {
    count --errno callmaker syscalls 1000 failures 7 signals 3
    called 'call("getppid") | .calls == 1000 and .errors == 0 and (has("seconds") | not)'
    called 'call("openat").errnos | .ENOENT >= 7 and .EISDIR == 7'
    called 'call("execve").calls == 1 and call("sendto") == null and call("rt_sigreturn").calls == 3'
    called '.[0].type == "run" and .[-1] == {type: "end", status: 0} and summary.lost == 0'
}

@test "counts equal those of strace -c" {
    needs_command strace
    local command=(ls -lR "$PROJECT/man" /no/such/file)
    strace -c -U name,calls,errors -o theirs "${command[@]}" >/dev/null 2>&1 || true
    callstat -o ours "${command[@]}" >/dev/null 2>&1 || true
    rows() { awk '$2 ~ /^[0-9]+$/ { print $1, $2, $3 + 0 }' "$1" | sort; }
    [[ $(rows ours | wc -l) -gt 10 ]]
    diff <(rows theirs) <(rows ours)
}

@test "threads always count, and children with -f" {
    count callmaker fork threads syscalls 500
    called 'call("getppid").calls == 2000 and call("clone").calls == 1'
    count -f callmaker fork threads syscalls 500
    called 'call("getppid").calls == 4000 and call("clone").calls == 1'
}

@test "a second exec is counted and timed" {
    count -L env callmaker syscalls 5
    called '(call("execve") | .calls - .errors == 2 and .untimed == null) and call("getppid").calls == 5'
}

@test "unknown numbers are counted, and a full table is reported" {
    count --errno callmaker unknown 3 number 511
    called '[call("syscall_" + ("511", "2000", "2001", "2002"))] | length == 4 and all(.calls == 1 and .errnos == {ENOSYS: 1})'
    called 'summary.calls == (rows("call") | map(.calls) | add)'
    run -0 callstat --table-size 10 callmaker unknown 25
    [[ $output == *'15 counts were lost'*--table-size*'# incomplete: 15 lost' ]]
}

@test "32-bit calls have their own names" {
    needs_x86_64
    callmaker compat 1 || skip 'needs a kernel that takes i386 system calls'
    count callmaker compat 5
    called 'call("i386:getpid").calls == 5 and call("writev") == null'
}

@test "-L times calls, -m changes the unit and -T keeps the top" {
    count -L --histogram time callmaker descend 1
    called 'call("clock_nanosleep") | (.seconds | between(0.05; 10)) and .histogram.buckets[0].high >= 5e7'
    run -0 callstat -m -T 2 callmaker descend 1
    [[ ${lines[0]} =~ ^syscall\ +msec\ +calls\ +errors$ && ${#lines[@]} -eq 5 ]]
    count -T 1 callmaker syscalls 99
    called 'rows("call") | map(.name) == ["getppid"]'
}

@test "--trace prints as truss does, without control characters" {
    run -0 callstat --trace callmaker failures 1
    [[ ${lines[0]} == 'execve("'*'/callmaker", '*'argc = 3' && $output != *$'\e'* ]]
    [[ $output == *'openat(AT_FDCWD, "/no/such\x1bfile", 0, 0)'$'\t''Err#2 ENOENT'*'exit_group(0)'* ]]
}

@test "traces that cannot be read in time are counted as lost" {
    start callstat --format json -o out --trace --buffer-size 1 callmaker await syscalls 30000
    local tracer=$! target
    eventually test -e ready
    target=$(pgrep -P "$tracer")
    kill -STOP "$tracer"
    touch go
    eventually is_in_state "$target" Z
    kill -CONT "$tracer"
    wait "$tracer"
    called 'call("getppid").calls == 30000 and summary.lost > 0 and noted("--buffer-size")
        and (rows("trace") | length) + summary.lost == summary.calls + 1'
}

@test "-p counts threads that were already there, and intervals add up" {
    start callmaker threads await syscalls 250
    eventually test -e ready
    attach -p $!
    touch go
    wait $!
    called 'call("getppid").calls == 1000'
    called '(rows("interval_call") | map(select(.name == "access").calls) | add) <= call("access").calls'
}

@test "Ctrl-C gives totals, and a count ends the run" {
    start callmaker await
    local target=$!
    eventually test -e ready
    attach -p "$target"
    kill -INT $!
    wait $!
    called 'summary != null and .[-1].status == 0'
    run -0 --separate-stderr callstat -p "$target" 0.05 1
    [[ $output == '# at '*'# in all '* ]]
}

@test "the command keeps its output and its exit status" {
    run -3 --separate-stderr callstat sh -c 'echo mine; exit 3'
    [[ $output == mine && $stderr == syscall*total* ]]
    run -127 callstat ./no-such-program
    [[ $output == 'callstat: cannot run ./no-such-program: No such file or directory' ]]
}

@test "a replay prints what the run did" {
    callstat -o live --record saved -L --errno --trace --histogram return callmaker failures 2
    callstat --replay saved | diff live -
    run -0 callstat --info saved
    [[ $output == *'lost:'*' 0'* ]]
    run -2 callstat --replay saved -L
}

@test "it works in a PID namespace" {
    unshare -pf --mount-proc true || skip 'cannot make a PID namespace'
    # The sanitizer's check for leaks cannot stop a namespace's first process, so a shell is that.
    unshare -pf --mount-proc sh -c '"$@"; exit' - callstat --format json -o out -S --trace -u a.out:leaf callmaker syscalls 5 leaves 3
    called 'call("getppid").calls == 5 and call("leaf").calls == 3 and (rows("trace") | all(.pid | between(2; 20)))'
}

@test "refusals name what is needed, and the command does not run" {
    run -125 setpriv --bounding-set -bpf,-sys_admin callstat touch ran
    [[ $output == *'run as root, or with CAP_BPF as well' ]]
    unshare -m true || skip 'cannot make a mount namespace'
    run -125 unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec callstat touch ran'
    [[ $output == *CONFIG_DEBUG_INFO_BTF* && ! -e ran ]]
}

@test "bad usage is explained" {
    local words
    for words in '' '-u malloc true' '-l cobol true' '--histogram arg9 true' '-T 0 true' '-l perl --stacks 2 true' \
        '-u c:free -l perl true' '-u c:free --errno true'; do
        # shellcheck disable=SC2086
        run -2 callstat $words
        [[ ${#lines[@]} -eq 1 ]]
    done
}

@test "-f says so when a child outlives the target, and only then" {
    count -f callmaker fork threads syscalls 5
    called 'summary.gaps == 0'
    count -f sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid'
    kill "$(<pid)"
    called 'summary.gaps == 1 and noted("left processes running")'
}

@test "an option that would have no effect is refused" {
    run -2 callstat --buffer-size 4 true
    [[ $output == *'leave out --buffer-size'* ]]
    callstat --record saved -o report true
    run -2 callstat --info saved -T 1
    run -2 callstat --info saved -m
}

@test "a library's name may stop before its version" {
    build gcc -x c -shared -fPIC <<<'void f(void) {} __attribute__((constructor)) void g(void) { f(); }'
    mv program libown3.11.so.1
    count -u libown3:f env LD_PRELOAD=./libown3.11.so.1 true
    called 'call("f").calls == 1'
}
