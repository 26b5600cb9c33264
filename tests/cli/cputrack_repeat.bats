#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# Repeated runs, comparisons and the gate.

load ../lib/cputrack

# Each run of ./varied touches the next of these numbers of pages.
make_varied() {
    printf '%s\n' "$@" >amounts
    echo 'read -r n <amounts; sed -i 1d amounts; exec work faults "$n"' >varied
}

@test "--repeat gives the true mean and interval of its runs" {
    make_varied 1000 2000 6000
    track --repeat 3 -c page-faults sh varied
    counted '(rows("exit") | map(.counts["page-faults"])) as $runs | ($runs | add / 3) as $mean |
        ($runs | map(pow(. - $mean; 2)) | add / 2 | sqrt) as $deviation | rows("statistics")[0] |
        .runs == 3 and .min == $runs[0] and .max == $runs[2] and (.mean - $mean | fabs) < 1e-6 and
        (.high - $mean - 4.302653 * $deviation / (3 | sqrt) | fabs) < 0.01'
}

@test "several sets are measured by passes" {
    track --repeat 2 -c page-faults -c "$CALLS" sh -c 'echo >>runs; exec work calls 1000'
    [[ $(wc -l <runs) -eq 4 ]]
    counted 'rows("statistics")[1] | (.mean | between(1000; 1001)) and .stddev == 0'
}

@test "--versus interleaves the two commands" {
    track --repeat 4 --versus "sh -c 'printf B >>order'" -c cs sh -c 'printf A >>order'
    [[ $(<order) == ABBAABBA ]]
}

@test "the gate exits 0 within the limit, 3 above it and 4 when it cannot tell" {
    local gate=(cputrack -c page-faults --versus 'work faults 1000' --fail-above page-faults=10)
    run -0 "${gate[@]}" --repeat 4 work faults 1030
    [[ $output == *'limit +10%: within'* ]]
    run -3 "${gate[@]}" --repeat 4 work faults 1300
    [[ $output == *'limit +10%: above'* ]]
    make_varied 1 3000 1 3000
    run -4 "${gate[@]}" --repeat 4 sh varied
    [[ $output == *'limit +10%: cannot tell'* ]]
    run -4 "${gate[@]}" --repeat 1 work faults 1300
}

@test "a failed run on either side ends it with 125" {
    run -125 cputrack -c cs --repeat 5 sh -c 'echo >>runs; exit 3'
    [[ $output == *'status 3'* && $output != *mean* && $(wc -l <runs) -eq 1 ]]
    run -125 cputrack -c cs --versus 'work kill 9' --fail-above cs=1 true
    run -125 cputrack -c cs --versus ./absent true
}

@test "--baseline compares with a recording of one run or of many" {
    cputrack -c page-faults --repeat 4 --record many work faults 1000
    cputrack -c page-faults --record one work faults 1000
    for baseline in many one; do
        run -0 track -c page-faults --repeat 4 --baseline "$baseline" --fail-above page-faults=10 work faults 1000
        run -3 track -c page-faults --repeat 4 --baseline "$baseline" --fail-above page-faults=10 work faults 1500
        counted 'rows("statistics")[0].change_pct | between(40; 50)'
    done
}

@test "a baseline that failed, was cut off or counted something else is refused" {
    run -1 cputrack -c page-faults --record failed false
    cputrack -c page-faults --repeat 3 --record whole true
    head -n 3 whole >cut-off
    cputrack -c cs --record other true
    for baseline in failed cut-off other; do
        run -2 cputrack -c page-faults --baseline "$baseline" --fail-above page-faults=1 touch ran
        [[ $output == *"$baseline"* && ! -e ran ]]
    done
    run -2 cputrack -c page-faults --baseline whole --record whole true
}

@test "an interrupted series reports the runs that ended" {
    echo 'echo >>runs; test "$(wc -l <runs)" -lt 3 || exec work touch begun await go' >job
    start cputrack --format json -o out --repeat 9 -c page-faults sh job
    eventually test -e begun
    kill $!
    ends_with 143 $!
    counted 'rows("statistics")[0].runs == 2'
}

@test "the progress line shows only on a terminal" {
    run -0 cputrack --repeat 3 -c cs true
    [[ $output != *'run 2 of'* && $output != *$'\e'* ]]
    run -0 script -qec 'cputrack --repeat 3 -c cs true' /dev/null
    [[ $output == *'run 2 of 3'* ]]
}

@test "every run gets the same input from a pipe or a socket" {
    seq 100000 | track --repeat 2 --versus cksum -c task-clock -c page-faults cksum >sums
    seq 100000 | python3 -c 'import socket, subprocess, sys
ours, theirs = socket.socketpair()
child = subprocess.Popen(sys.argv[1:], stdin=theirs)
ours.sendall(sys.stdin.buffer.read())
ours.close()
sys.exit(child.wait())' cputrack -o out --repeat 2 -c task-clock cksum >>sums
    [[ $(wc -l <sums) -eq 10 && $(sort -u sums) == "$(seq 100000 | cksum)" ]]
}

@test "every run gets the same input on other descriptors" {
    seq 100000 >numbers
    track --repeat 2 -c task-clock cmp <(seq 100000) <(cat numbers)
    {
        track --repeat 3 -c task-clock sh -c 'cat "$0" | cksum' <(seq 100000)
        track --repeat 3 -c task-clock sh -c 'cksum <&7' 7<numbers
        track --passes -c cs -c task-clock sh -c 'cksum <&7' 7< <(seq 100000)
        seq 100000 | track --repeat 2 -c task-clock sh -c 'cksum <&7' 7<&0
    } >sums
    [[ $(wc -l <sums) -eq 10 && $(sort -u sums) == "$(cksum <numbers)" ]]
}

@test "a pipe that the command both reads and writes is left alone" {
    mkfifo tokens
    # shellcheck disable=SC2094
    track --repeat 2 -c task-clock sh -c 'test /dev/fd/7 -ef /dev/fd/8' 8<>tokens 7<tokens
}

@test "a caller that reads on in the same file is not wound back" {
    seq 3 >list
    {
        cputrack -o out --repeat 2 -c task-clock work touch begun await go <&0 3>&- &
        eventually test -e begun
        read -r first
        touch go
        wait $!
        read -r second
    } <list
    [[ $first == 1 && $second == 2 ]]
}

@test "an endless or idle pipe holds up no run, and input that none reads is left" {
    [[ $(yes | track --repeat 2 -c task-clock head -n 1) == $'y\ny' ]]
    mkfifo idle
    track --repeat 2 -c task-clock true <>idle
    [[ $(echo left | { track --repeat 2 -c task-clock true && cat; }) == left ]]
}

@test "on a terminal every run reads nothing, and the report says so" {
    script -qec 'cputrack --repeat 2 -c task-clock wc -c' /dev/null >screen
    grep -q 'each run reads /dev/null' screen
}
