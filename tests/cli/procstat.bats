#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2046,SC2086,SC2154 # $ is for jq or sh, words are split, and bats sets variables
# procstat map, args and files, and the command line that all four share.

load ../lib/procstat

ODD=('a b' '' "it's" $'new\nline' $'\e[2J\xff' 'back\slash' 'é' '$HOME')

# The workload's two mappings, as $huge and $small.
map_memory() {
    [[ $(getconf PAGESIZE) == 4096 ]] || skip 'the answers are for pages of 4 KB'
    stuck_in memory
    read -r huge small <ready
}

needs_huge_pages() {
    [[ $(awk '/^AnonHugePages/ { sum += $2 } END { print sum }' "/proc/$target/smaps") == 4096 ]] ||
        skip 'the kernel gave no transparent huge pages'
}

# pair_holds FD FAMILY ADDRESS: of the listener, client and server from that descriptor on.
pair_holds() {
    holds out 'map(select(.fd | between($fd; $fd + 2)).socket) as [$listener, $client, $server] |
        $listener.state == "LISTEN" and $listener.peer == null and $listener.local.address == $address and
        $client.peer == $listener.local and $server.peer == $client.local and
        $server.family == $family and $server.type == "SOCK_STREAM"' \
        --argjson fd "$1" --arg family "$2" --arg address "$3"
}

@test "map -s: huge pages are where they were touched" {
    map_memory
    needs_huge_pages
    seen "map -s -A $huge" '(rows("mapping") | map([.bytes, .page_size] | map(. / 1024))) ==
        [[2048, 2048], [2048, 0], [2048, 2048], [2048, 0]] and rows("total")[0].huge_bytes == 4194304'
    run -0 procstat map -s -A "$huge" "$target"
    [[ ${lines[1]} == '         Address       Bytes Pgsz Mode   Mapped File' ]]
    [[ ${lines[2]} == "$(printf %016X "$huge")       2048K   2M rw---    [ anon ]" ]]
    [[ ${lines[6]} == '         total         8192K  # 4096K in huge pages' ]]
    [[ $(hindered old-kernel procstat map -s -A "$huge" "$target") == "$output" ]]
}

@test "map: small pages, resident sizes and nodes" {
    map_memory
    seen "map -s -A $small" 'rows("mapping") | map([.bytes / 4096, .page_size]) == [[16, 0], [8, 4096], [40, 0]]'
    [[ $(hindered old-kernel procstat map -sx -A "$small" "$target") == "$(procstat map -sx -A "$small" "$target")" ]]
    run -0 procstat map -x -A "$small" "$target"
    [[ $(xargs <<<"${lines[1]}") == 'Address Kbytes RSS Anon Locked Mode Mapped File' ]]
    [[ $(xargs <<<"${lines[-1]}") == 'total Kb 256 32 32 -' ]]
    [[ -e /proc/self/numa_maps && $(status_of self Seccomp) == 0 ]] || skip 'nodes cannot be asked for here'
    node=$(sed -n "s/^${small#0x} .* N\([0-9]*\)=8 .*/\1/p" "/proc/$target/numa_maps")
    seen "map -L -A $small" 'rows("mapping") | map(.node) == [null, $node, null]' --argjson node "$node"
}

@test "map: the ranges are the kernel's, and stacks have names" {
    stuck_in sleepers 2
    settles_to map 'map(select(.label // "" | test("^stack"))) | length == 3'
    diff <(jq -r 'select(.start) | .start[2:] + "-" + .end[2:]' out) \
        <(sed 's/ .*//; s/^0*//; s/-0*/-/' "/proc/$target/maps")
    seen 'map -s' '(rows("mapping") | map(.bytes) | add) == rows("total")[0].bytes and
        any(.mode == "r-x--" and (.path // "" | endswith("/stuck")))'
}

@test "map and files: what changes while it is read is not counted twice or mixed up" {
    stuck_in shifting
    procstat map --format json $(again 30) >out
    holds out 'rows("total") | length == 30 and (map(.bytes) | unique | length == 1)'
    procstat files --format json $(again 100) >out
    holds out 'map(select(.fd == 10) | [.kind, .path[:4], .flags]) | length > 50 and
        . - [["S_IFIFO", "pipe", ["O_RDONLY"]], ["S_IFCHR", "/dev", ["O_WRONLY"]]] == []'
}

@test "args: every byte and every bound" {
    stuck_in sleepers 0 "${ODD[@]}"
    procstat args "$target" | tail -n +5 | diff - <(printf '%s\n' 'argv[3]: a b' 'argv[4]: ' "argv[5]: it's" \
        'argv[6]: new\nline' 'argv[7]: \033[2J\377' 'argv[8]: back\\slash' 'argv[9]: é' 'argv[10]: $HOME')
    [[ $(procstat args -c "$target") == *'argv[9]: \303\251'* && $(procstat args "$target") != *$'\e'* ]]
    seen args 'rows("process")[0].argv[3:8] == ["a b", "", "it\u0027s", "new\nline", "\u001b[2J\ufffd"]'
    eval "set -- $(procstat args -l "$target")"
    [[ $1 -ef $CPC_BUILD/tests/stuck ]]
    cmp <(printf '%s\0' "${@:4}") <(printf '%s\0' "${ODD[@]}")
}

@test "args -l: a program that was replaced keeps the name that it was started by" {
    cp "$CPC_BUILD/tests/stuck" old
    start ./old sleepers 0
    eventually test -e ready
    [[ $(procstat args -l $!) == "$(pwd -P)/old sleepers 0" ]]
    rm old
    [[ $(procstat args -l $!) == './old sleepers 0' ]]
}

@test "args: the environment and the auxiliary vector" {
    start env -i A=1 $'B=x\ny' "$CPC_BUILD/tests/stuck" sleepers 0
    target=$!
    eventually test -e ready
    [[ $(procstat args -e "$target" | tail -n +2) == $'envp[0]: A=1\nenvp[1]: B=x\\ny' ]]
    page=$(getconf PAGESIZE)
    procstat args -x "$target" | grep -qx "$(printf 'AT_PAGESZ       0x%016x %d' "$page" "$page")"
    seen 'args -x' 'any(.name == "AT_EXECFN" and .meaning == $path)' --arg path "$CPC_BUILD/tests/stuck"
}

@test "args and map: a core says what the process did" {
    stuck_in sleepers 1 "${ODD[@]}" "$(printf %0300d 7)"
    procstat args -aex "$target" | tail -n +2 >live
    procstat args -l "$target" >>live
    dump_target
    diff live <(procstat args -aex core | tail -n +2 && procstat args -l core)
    [[ $(procstat map core | head -n 1) == "core 'core' of $pid:"* ]]
    seen map 'any(.label == "stack") and any(.mode == "r-x--" and (.path // "" | endswith("/stuck")))'
    run -1 procstat files core
    run -1 procstat map -s core
    run -2 procstat map --output core core
    for size in 0 100 3000 100000; do
        head -c "$size" core >short
        for command in stack 'args -aex' map; do
            run --separate-stderr procstat $command short
            [[ $status -le 1 && $stderr == 'procstat: '* ]]
        done
    done
}

@test "files: the limit, types, flags, paths, offsets and locks" {
    ulimit -Sn 200
    stuck_in files
    run -0 procstat files "$target"
    [[ ${lines[1]} == '  Current rlimit: 200 file descriptors' && $output != *$'\e'* ]]
    [[ $output == *"$(stat -c '  10: S_IFREG mode:0600 dev:%Hd,%Ld ino:%i uid:%u gid:%g size:9' log)
      O_WRONLY|O_APPEND|O_CLOEXEC
      $(pwd -P)/log
      offset:9"* ]]
    seen files 'INDEX(.fd) | (.["11"] | (.path | endswith("(deleted)")) and .locks == ["POSIX WRITE 0-EOF"]) and
        (.["12"] | .kind == "S_IFIFO" and .flags == ["O_RDONLY", "O_NONBLOCK"]) and
        .["13"].rdev == "1,3" and .["14"].path == "anon_inode:[eventfd]"'
    [[ $(procstat files -n "$target" | grep -vc ': S_IF') == 2 ]]
}

@test "files: both ends of sockets, with and without a copy of the descriptor" {
    stuck_in files
    procstat files "$target" | grep -qE $'^\tpeername: AF_INET 127.0.0.1  port: [0-9]+$'
    for wrapper in env 'hindered old-kernel'; do
        $wrapper procstat files --format json "$target" >out
        pair_holds 20 AF_INET 127.0.0.1
        ! grep -qs '^0*1 ' /proc/net/if_inet6 || pair_holds 30 AF_INET6 ::1
        holds out 'INDEX(.fd) | .["22"].socket.unread_bytes == 5 and .["40"].socket.local.address == "door" and
            (.["50"].socket | .type == "SOCK_DGRAM" and .unread_bytes == null)'
        # A kernel may be built without the means to pair unix sockets.
        holds out 'any(.socket.peer_inode)' >/dev/null || continue
        pair_holds 40 AF_UNIX door
        holds out 'INDEX(.fd) | .["41"].socket.peer_inode == .["42"].inode'
    done
}

@test "an ordinary user sees their own process, and is told why not another's" {
    become_ordinary procstat stuck
    start work touch begun sleep 600000
    other=$!
    eventually test -e begun
    for command in stack map 'map -s' files 'args -e' 'args -x'; do
        run -1 --separate-stderr "${as[@]}" procstat $command "$other"
        [[ -z $output && $stderr == *'belongs to user 0'*root* ]]
    done
    stuck_in circle 2 plain
    settles_to stack 'rows("deadlock") | length == 1'
    seen 'map -s' 'any(.page_size > 0)'
    seen files 'any(.fd == 1)'
}

@test "a process that is gone is an error, and the others are still reported" {
    stuck_in sleepers 0
    absent=$(($(</proc/sys/kernel/pid_max) + 1))
    for command in map args files stack; do
        run -1 --separate-stderr procstat "$command" --format json "$absent" "/proc/$target"
        [[ $stderr == "procstat: there is no process $absent" ]]
        echo "$output" >out
        holds out '(.[0] | .type == "run" and .schema == 1 and .tool == "procstat") and .[1].type == "error" and
            .[2].pid == $pid and .[-1] == {type: "end", status: 1}' --argjson pid "$target"
    done
    run -1 procstat stack "$target/$absent"
    [[ $output == *'no such thread'* ]]
    run -1 procstat stack nginx
    [[ $output == *pgrep* ]]
}

@test "a closed pipe and a full disk end it, and leave the target running" {
    stuck_in spinners 1
    for command in "${COMMANDS[@]}"; do
        env --default-signal=PIPE procstat $command $(again 20000) | true
        [[ ${PIPESTATUS[0]} == 141 ]]
        run -1 procstat $command --output /dev/full "$target"
        [[ $output == *'No space left'* ]]
        run -1 bash -c "ulimit -f 1; exec procstat $command --output out $(again 50 | xargs)"
        [[ $output == *'too large'* ]]
    done
    all_threads_are RS
}

@test "a seccomp filter or a limit on processes is named, and the rest still works" {
    become_ordinary procstat stuck
    stuck_in busy
    export ASAN_OPTIONS=detect_leaks=0
    for command in 'map -sx' 'args -aex' files; do
        "$CPC_BUILD/tests/without" ptrace 1 procstat $command "$target" >/dev/null
    done
    run -1 "$CPC_BUILD/tests/without" ptrace 1 procstat stack "$target"
    [[ $output == *seccomp* ]]
    run -1 "${as[@]}" prlimit --nproc=1 procstat stack "$target"
    [[ $output == *'ulimit -u'* ]]
}

@test "with too few descriptors, the limit is named" {
    stuck_in sleepers 0
    for command in "${COMMANDS[@]}"; do
        run -1 bash -c "exec 3>&- 4>&-; ulimit -n 7; exec procstat $command $target"
        [[ $output == *'ulimit -n'* ]]
    done
}

@test "with standard error closed, no message lands in the report" {
    stuck_in sleepers 0
    run -1 sh -c 'exec procstat args --format json --output out "$0" nothing 2>&-' "$target"
    holds out 'map(.type) == ["run", "process", "error", "end"]'
}

@test "usage" {
    run -0 procstat --help
    [[ ${lines[1]} == '  procstat stack '* && $(procstat map -h) == "$output" ]]
    [[ $(procstat --version) == 'procstat (cpctools) '* ]]
    for words in '' stack 'map -e x' 'map --group x' 'args -le x' 'map -A z x' 'map -A 9,1 x' 'stack 0' \
        'stack 99999999999' 'stack --depth 0 x' 'stack --format csv x' 'stack x/9-3' 'map x/3' 'stack --output'; do
        run -2 --separate-stderr procstat $words
        [[ -z $output && $stderr == 'procstat: '* ]]
    done
    run -2 procstat stak
    [[ $output == *'nearest: stack'* ]]
}
