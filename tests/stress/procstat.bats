#!/usr/bin/env bats
# procstat at its limits. Nothing may hang, crash, harm the target or print a wrong number.
# shellcheck disable=SC2016,SC2034,SC2046,SC2086,SC2154 # $ is for jq, words are split, and bats sets variables

load ../lib/procstat

# The least CPU time of three runs on $target, in milliseconds.
cost_of() {
    local TIMEFORMAT='%3U %3S'
    for _ in 1 2 3; do
        { time "$@" "$target" >/dev/null; } 2>&1
    done | awk '{ print int(1000 * ($1 + $2)) }' | sort -n | head -n 1
}

# grows_linearly STATE SIZE COMMAND...: beside a quarter of the size. It leaves the larger as $target.
grows_linearly() {
    local command small=() i=0
    stuck_in "$1" $(($2 / 4))
    for command in "${@:3}"; do small+=("$(cost_of $command)"); done
    kill "$target"
    stuck_in "$1" "$2"
    for command in "${@:3}"; do
        large=$(cost_of $command)
        echo "$command: ${small[i]} ms, then $large ms"
        ((large < 8 * small[i++] + 50))
    done
}

# ends_cleanly STATUS: ./out has its last line, and an error just when the status says so.
ends_cleanly() {
    holds out 'last == {type: "end", status: $status} and ($status == 0) == (rows("error") == [])' --argjson status "$1"
}

@test "10,000 threads" {
    grows_linearly sleepers 10000 'procstat stack' 'procstat stack -g' 'procstat map -x' 'procstat files' 'procstat args'
    settles_to 'stack -g' 'rows("stack") | map(.samples) == [10000, 1]'
    seen map 'map(select(.label // "" | test("^stack"))) | length == 10001'
}

@test "3,000 threads that must each be paused" {
    grows_linearly pollers 3000 'procstat stack'
    settles_to 'stack -g' 'rows("stack")[0] | .samples == 3000 and .incomplete == null and calls(["poll_nothing"])'
    [[ $(uname -m) != x86_64 || ! -e disturbed ]]
}

@test "200 running threads" {
    as=(nice -n 19)
    stuck_in spinners 200
    as=()
    settles_to stack 'map(select(.frames[-1] == "spin" and .incomplete == null)) | length == 200'
}

@test "60,000 mappings, live and in a core" {
    grows_linearly mappings 60000 'procstat map -sxL' 'hindered old-kernel procstat map -s' 'procstat stack'
    range=$(tr ' ' , <ready)
    seen "map -s -A $range" '(rows("mapping") | length == 60000) and rows("total")[0].resident_bytes == 60000 * $page' \
        --argjson page "$(getconf PAGESIZE)"
    dump_target
    seen "map -A $range" 'rows("mapping") | length == 60000'
    seen stack 'rows("stack")[0] | calls(["main", "rest"])'
}

@test "a terabyte of address space" {
    grows_linearly vast 1024 'procstat map -sxL' 'hindered old-kernel procstat map -s'
    for wrapper in env 'hindered old-kernel'; do
        $wrapper procstat map -s --format json -A "$(tr ' ' , <ready)" "$target" >out
        holds out 'rows("mapping") | map(.resident_bytes) == [$page, 0, $page] and (map(.bytes) | add) == pow(2; 40)' \
            --argjson page "$(getconf PAGESIZE)"
    done
}

@test "20,000 descriptors, nearly all sockets" {
    ulimit -Sn 20000 || skip 'the limit on descriptors is too low'
    grows_linearly sockets 9992 'procstat files' 'hindered old-kernel procstat files'
    seen files 'rows("file") | map(select(.fd >= 10 and .socket)) | length == 19984 and
        (all(.socket.peer_inode == null) or
            ([range(0; length; 2) as $i | .[$i].socket.peer_inode == .[$i + 1].inode] | all))'
}

@test "400,000 frames" {
    grows_linearly deep 400000 'procstat stack --depth 1000000'
    [[ $(procstat stack --depth 1000000 "$target" | grep -c ' descend ') == 400000 ]]
    seen stack 'rows("stack")[0] | (.frames | length == 1024) and (.incomplete | test("--depth"))'
}

@test "threads that stay are all shown, while thousands around them end" {
    for _ in {1..5}; do
        rm -f go
        stuck_in thinning 500
        settles_to 'stack -g' 'any(.samples == 500)'
        touch go
        procstat stack -g --format json $(again 10) >out
        each_report 'rows("stack") | map(select(.frames | index("outer")).samples) == [500]'
        kill "$target"
    done
}

@test "a process whose every thread is short-lived is reported whole" {
    stuck_in relay
    eventually is_in_state "$target" Z
    for command in "${COMMANDS[@]}"; do
        procstat $command --format json $(again 300) >out
        each_report '.[0].argv == ["stuck", "relay"] and length > 1 and all(.incomplete == null)'
    done
}

@test "children that come and go" {
    start_work 'fork 1000000 { faults 1 }'
    for command in "${COMMANDS[@]}"; do
        procstat $command --format json $(again 200) >out
        each_report '.[0].argv[0] == "work" and length > 1'
    done
}

@test "a second thread execs, again and again" {
    stuck_in execs 6
    for command in "${COMMANDS[@]}"; do
        run timeout -s KILL 200 procstat $command --format json --output out $(again 300)
        ends_cleanly "$status"
        each_report '.[0].argv == ["stuck", "execs", "6"] and length > 1 and
            (rows("error") | all(.message | test("faster than"))) and
            (rows("stack") | all(.name != "spinner" or (.frames | index("spin"))))'
    done
    rm ready
    eventually test -e ready
}

@test "a target that is killed is reported whole, or as having ended" {
    for delay in 0.0{0..9}5; do
        for pair in 'mappings 5000:map -s' 'sockets 450:files' 'deep 100000:stack --depth 1000000' 'spinners 8:stack'; do
            stuck_in ${pair%:*}
            start procstat ${pair#*:} --format json --output out $(again 20)
            sleep "$delay"
            kill -KILL "$target"
            status=0
            wait $! || status=$?
            ends_cleanly "$status"
            holds out '(rows("error") | all(.message | test("has ended|no process"))) and
                (rows("total") | unique | length <= 1) and (rows("stack") | all(.incomplete == null)) and
                (rows("file") | group_by(.fd) | map(length) | unique | length <= 1)'
        done
    done
}

@test "no queued signal is lost or doubled, while procstat is stormed, stopped and killed" {
    stuck_in storm
    for ending in KILL TERM HUP KILL KILL; do
        start setsid procstat stack --stop --output /dev/null $(again 20000)
        monitor=$!
        eventually kill -0 -- "-$monitor"
        for _ in {1..300}; do
            for signal in WINCH CHLD STOP CONT TSTP CONT; do kill -$signal -- "-$monitor"; done
            sleep 0.002
        done
        kill -$ending -- "-$monitor"
        ends_with $((128 + $(kill -l $ending))) "$monitor"
    done
    start procstat stack --stop --format json --output out $(again 300)
    while kill -STOP $! && kill -CONT $! && kill -CHLD $!; do sleep 0.001; done 2>/dev/null
    each_report 'rows("stack") | length == 4 and all(.incomplete == null)'
    rm answered
    eventually test -e answered
    [[ ! -e disturbed ]]
}

@test "a target that is stopped meanwhile stays stopped, under every command" {
    stuck_in spinners 3
    start procstat stack --stop --output /dev/null $(again 50000)
    for _ in {1..30}; do
        kill -STOP "$target"
        eventually all_threads_are Tt
        for command in 'map -sxL' 'args -aex' files; do procstat $command "$target" >/dev/null; done
        kill -STOP $!
        eventually all_threads_are T
        kill -CONT "$target" $!
    done
}

@test "a target in uninterruptible sleep, under every command" {
    stuck_in vfork
    eventually is_in_state "$target" D
    for command in "${COMMANDS[@]}"; do seen "$command" 'length > 3'; done
    touch go
    eventually test -e 'done'
}

@test "a blocked pipe leaves the target running" {
    stuck_in spinners 3
    mkfifo pipe
    exec 7<>pipe
    start procstat stack --output pipe $(again 20000)
    eventually grep -q poll "/proc/$!/wchan"
    all_threads_are RS
    kill $!
    ends_with 143 $!
}

@test "under any limit on memory or descriptors, a report is whole or there is a message" {
    [[ $(ldd "$CPC_BUILD/bin/procstat") != *asan* ]] || skip 'the sanitizer needs terabytes'
    stuck_in busy
    settles_to stack 'thread("handler").call == "pause" and thread("poller").call'
    for command in "${COMMANDS[@]}"; do
        lines_of_whole=$(procstat $command "$target" | wc -l)
        for limit in -d\ {400..6000..200} -v\ {4000..16000..500} -n\ {4..12}; do
            run --separate-stderr bash -c "exec 3>&- 4>&-; ulimit $limit; exec procstat $command $target"
            echo "$limit $command: $status $stderr"
            if [[ $status != 0 || $stderr ]]; then
                [[ $status =~ ^(0|1|127)$ && $stderr =~ memory|'ulimit -n'|'shared librar' ]]
            else
                [[ $(wc -l <<<"$output") == "$lines_of_whole" ]]
            fi
        done
    done
}

@test "neither memory nor descriptors grow with the number of targets" {
    [[ $(ldd "$CPC_BUILD/bin/procstat") != *asan* ]] || skip 'the sanitizer holds freed memory'
    needs_command /usr/bin/time
    stuck_in files
    for command in "${COMMANDS[@]}"; do
        for count in 100 3000; do
            /usr/bin/time -f %M -o "peak$count" prlimit --nofile=16 procstat $command --output /dev/null $(again $count)
        done
        (($(<peak3000) < $(<peak100) + 1000))
    done
}
