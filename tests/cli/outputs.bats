#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# No output costs the user a file.

load ../lib/cputrack

@test "a program, a script or binary data is never written over" {
    cp "$(type -P true)" program
    echo '#!/bin/sh' >script
    printf 'a\0b' >data
    chmod -x program
    ln -s program link
    sha256sum program script data >sums
    for file in program script data link; do
        for option in --record --output; do
            run -125 cputrack "$option" "$file" -c cs touch ran
            [[ $output == *"will not write over $file"* && ! -e ran ]]
        done
        run -1 cpustat -c cs -O "$file" 0.01 1
        run -1 cpustat -c cs --format prometheus --output "$file" 0.01 1
        run -1 cpustat --list --output "$file"
    done
    sha256sum -c sums
}

@test "other text is refused for a recording, and copied before a report" {
    echo notes >file
    run -125 cputrack --record file -c cs true
    [[ $output == *'no recording'* ]]
    run -0 cputrack -o file -c cs true
    [[ $output == *'file.~1~'* && $(<file.~1~) == notes && $(<file) == *exit* ]]
    cputrack -o file -c cs true
    [[ $(<file.~1~) == notes && ! -e file.~2~ ]]
}

@test "a rerun replaces a report of any format, and leaves nothing beside it" {
    mkdir in
    for format in json csv prometheus html json; do
        run -0 cputrack --format $format -o in/report --record in/run -c cs true
        [[ -z $output && $(echo in/*) == 'in/report in/run' ]]
    done
    holds in/report 'first.type == "run" and last.type == "end"'
}

@test "a run that never starts leaves the last one's files" {
    printf '#!/absent\n' >broken
    chmod +x broken
    cputrack --record run --format csv -o report -c cs true
    sha256sum run report >sums
    for flags in -n -f; do
        run -127 cputrack "$flags" --record run -o report -c cs ./typo
        run -127 cputrack "$flags" --record run -o report -c cs ./broken
        run ! cputrack "$flags" --record run -o report -c no-such-event true
    done
    run -1 cpustat -c cs --output report --record broken 0.01 1
    run -0 env --block-signal=TERM bash -c 'kill $$; exec cpustat -c cs --record run 5'
    run -125 cputrack --record run -c cs --versus ./typo true
    run -125 cputrack --record run -c cs --versus true ./typo
    run -127 trapstat --record run ./typo
    run -127 cputrack --format prometheus -o report -c cs ./typo
    sha256sum -c sums
}

@test "Ctrl-C before the start runs nothing, and leaves the last recording" {
    # The signal comes once the monitor has blocked it, while it waits to open the pipe.
    mkfifo pipe
    cputrack --record run -c cs true
    cp run before
    start env --default-signal=INT cputrack -o pipe --record run -c cs touch ran
    eventually pgrep -P $!
    kill -INT $!
    cat pipe
    ends_with 130 $!
    [[ ! -e ran ]]
    cmp before run
}

@test "a comparison replaces the last recording" {
    cputrack --record run -c faults true
    cputrack --record run -c cs --repeat 2 --versus true true
    holds run 'first.sets[0].events[0].key == "cs" and last.type == "end"'
}

@test "a recording that replaces another grows while the command runs" {
    cputrack --record run -c faults true
    start cputrack -T 0 --record run -c cs work await go
    eventually grep -q '"cs"' run
    touch go
    wait $!
    holds run 'last.type == "end"'
}

@test "a file that another run is writing is refused" {
    for format in json prometheus; do
        rm -f out
        start cpustat -c cs --format $format --output out 0.01
        eventually test -s out
        run -125 cputrack --record out -c cs true
        [[ $output == *'another run is writing to out'* ]]
        kill $!
        wait $!
    done
}

@test "what the command writes to the report's file stays, and the run fails" {
    seq 1000 >wanted
    for option in --record= --output= '--format=prometheus --output='; do
        for script in 'seq 1000 >file' 'seq 1000 >new; mv new file'; do
            rm -f file
            # shellcheck disable=SC2086 # one of them is two words
            run -125 cputrack -c cs ${option}file sh -c "$script"
            [[ $output == *'another program '*' file during the run'* ]]
            cmp wanted file
        done
    done
    run -125 cputrack -c cs -o gone sh -c 'rm gone'
    [[ $output == *'removed gone'* ]]
}

@test "a report may be renamed or emptied meanwhile, or have no name" {
    cputrack -c cs -o report sh -c 'mv report moved'
    grep -q exit moved
    cputrack -c cs --format json -o report sh -c ': >report'
    grep -qa '"end"' report
    sh -c 'exec 7>unnamed; rm unnamed; cputrack -c cs -o /dev/fd/7 true && grep -q exit /dev/fd/7'
}

@test "a report shares the file that the shell has opened for the command" {
    echo first >log
    # shellcheck disable=SC2094 # both write
    cputrack -c cs -o log echo second >>log
    [[ $(<log) == first*second*exit* && ! -e log.~1~ ]]
}

@test "notes that were added to a text report are copied before a rerun" {
    cputrack -c cs -o report true
    cputrack -c cs -o report true
    echo notes >>report
    cputrack -c cs -o report true
    grep -q notes report.~*~
}

@test "a reader that leaves causes no message" {
    cpustat -c cs 0.01 2>errors | head -n 1
    [[ ! -s errors ]]
}
