#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# The flags, the rows of the text report, names and --summary.

load ../lib/cputrack

events() {
    awk -v column="$1" '{ printf "%s ", $column }' out
}

@test "the default report is a header and one row for all, on standard error" {
    run -0 --separate-stderr cputrack -T 0 -c "pic1=page-faults,pic0=$CALLS" sh -c 'echo own; exec work calls 100'
    [[ $output == own && ${#stderr_lines[@]} -eq 2 ]]
    [[ ${stderr_lines[0]} == *'time lwp      event      pic0      pic1' ]]
    [[ ${stderr_lines[1]} =~ ^\ +[0-9]+\.[0-9]{3}\ all\ +exit\ +10[01]\ +[0-9]+$ ]]
}

@test "with no -c it counts what the machine allows" {
    track work faults 10
    counted 'total.counts | any(. > 0)'
}

@test "-o replaces a file, or selects standard output; -n drops the header" {
    seq 1000 >out
    cputrack -n -T 0 -o out -c cs true
    [[ $(events 3) == 'exit ' ]]
    run -0 --separate-stderr cputrack -n -T 0 -e -o - -c cs true
    [[ $output == *exit* && -z $stderr ]]
}

@test "-f adds the pid column and a row for each event in a life" {
    cputrack -f -T 0 -o out -c cs work fork 1 { exec work serial 1 { calls 1 } }
    [[ $(events 2) == pid\ * ]]
    [[ $(events 4) == 'event fork exec lwp_create lwp_exit lwp_exit exit lwp_exit exit total ' ]]
    grep -q "exec  *# 'work serial 1 { calls 1 }'$" out
    [[ $(awk '$4 == "fork" { print $6 }' out) == "$(awk '$4 == "exec" { print $2 }' out)" ]]
}

@test "-v adds each thread's start and end, and no pid column" {
    cputrack -vn -T 0 -o out -c cs work serial 1 { calls 1 }
    [[ $(events 3) == 'init_lwp init_lwp lwp_create fini_lwp lwp_exit fini_lwp lwp_exit exit '* ]]
}

@test "-t adds the time-stamp counter" {
    [[ -e /sys/bus/event_source/devices/msr ]] || skip 'no time-stamp counter'
    cputrack -t -T 0 -o out -c cs work spin 5
    [[ $(events 4) =~ ^tsc\ [1-9][0-9]{6} ]]
}

@test "-D adds the error number, and -h lists events" {
    run -1 cputrack -D -c cs -p 4194304
    [[ $output == *'no process 4194304'*'errno 3'* ]]
    run -0 --separate-stderr cputrack -h
    [[ $output == *usage:* && $output == *page-faults* ]]
}

@test "-N stops the counting, and not the command" {
    for flags in -e -f; do
        rm -f go
        start_monitor "$flags" -N 2 -c "$CALLS" work await go threads 2 { calls 5 signals 5 } fork 1 { calls 5 } exit 9
        sleep 0.1
        eventually is_in_state "$monitor" S
        touch go
        ends_with 9 "$monitor"
        counted '(rows("tick") | length | between(1; 2)) and rows("exit") == [] and (total | calls) == 0'
    done
}

@test "-T 0 gives no ticks, and -N is then ignored" {
    track_work '-T 0 -N 1' 'sleep 20 calls 4'
    counted 'rows("tick") == [] and (rows("exit") | map(calls)) == [4]'
}

@test "names with quotes, newlines, escapes and invalid UTF-8 break no format" {
    local steps=(serial 1 { name 'a"b\c) R 1' } serial 1 { name $' x\ny\n' }
        serial 1 { name $'\e[2J' } serial 1 { name $'p\xff\xc3' } exec work name $'\e]0;\n\xff')
    track -f -c cs work "${steps[@]}"
    counted '(rows("lwp_exit")[:4] | sort_by(.tid) | map(.name)) == ["a\"b\\c) R 1", " x\ny\n", "\u001b[2J", "p\ufffd\ufffd"]'
    cputrack -f --names --summary -T 0 -o text -c cs work "${steps[@]}"
    run -1 grep -c $'\e' text
    run -1 grep -c '^y' text
    iconv -f UTF-8 -t UTF-8 text >/dev/null
    grep -qF 'a"b' text
}

@test "a name is the same with and without -f" {
    track -c cs work name $' x\ny '
    counted 'rows("exit")[0].name == " x\ny "'
}

@test "--summary tells times, memory, faults, I/O and the status" {
    run -5 track --summary -c cs sh -c 'work faults 5000 spin 50 sleep 50; head -c 300000 /dev/zero >file; exit 5'
    counted 'rows("usage")[0] | .status == 5 and .real_seconds >= 0.1 and
        (.user_seconds + .system_seconds | between(0.045; 1)) and (.minor_faults | between(5000; 6000)) and
        .peak_memory_bytes >= 5000 * 3500 and .written_bytes == 300000 and .read_bytes >= 300000'
    run -143 cputrack --summary -c cs work kill 15
    for title in real user system 'run-queue wait' 'peak memory' 'major faults' 'exit status  *143' 'killed by signal  *15'; do
        grep -q "^$title" <<<"$output"
    done
}

@test "-f --summary shows the tree, and the heavy command first" {
    cp "$CPC_BUILD/tests/work" heavy
    cputrack -f --summary -T 0 -o out -c "$CALLS" work fork 2 { fork 1 { exec ./heavy spin 60 calls 11 } }
    [[ $(grep -cE '^ *[0-9]+ +[0-9.]+ +[0-9.]+ +11 {6}\./heavy spin 60 calls 11$' out) -eq 2 ]]
    [[ $(grep -A2 ' command$' out | awk 'NR > 1 { printf "%s %s %s, ", $1, $4, $5 }') == '2 22 heavy, 3 0 work, ' ]]
}

@test "a replay equals the live report" {
    cputrack -fv --names --summary -T 0.01 -o live --record run -c page-faults,cs work threads 2 { sleep 30 } fork 1 { exec true x }
    cputrack --replay run -o again
    diff live again
}

@test "bad usage is status 2, and runs nothing" {
    local words
    for words in '-T -1' '-T x' '-N x' "-p $$" '--passes -f --summary' '--repeat 0' '--repeat 2 -f' '--fail-above cs=1' \
        '--versus true --fail-above cs' '--versus true --fail-above cs=nan' '--versus true --fail-above cs=1%x' \
        '--versus true --fail-above other=1' '--versus a|b' '--versus true --baseline x' --nonsense; do
        echo "$words"
        # shellcheck disable=SC2086
        run -2 cputrack -c cs $words touch ran
        [[ -n $output && ! -e ran ]]
    done
    run -2 cputrack -c cs
    run -2 cputrack -c cs --passes -p $$
}
