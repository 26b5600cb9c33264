#!/usr/bin/env bats
# --record, --replay and --info.

load ../lib/common

# replays_the_same TOOL ARGUMENT...
replays_the_same() {
    "$1" --record run.jsonl --output live.text "${@:2}"
    [ -s live.text ]
    "$1" --replay run.jsonl | diff live.text -
}

@test "a replay prints the live run's text" {
    replays_the_same cpustat 0.02 3
    replays_the_same busstat -a 0.02 3
    replays_the_same trapstat 0.05 3
    replays_the_same trapstat -P -a 0.05 2
    replays_the_same trapstat true
    replays_the_same cputrack -T 0.02 -c page-faults -c task-clock work sleep 100
    replays_the_same cputrack -fv --names --summary -T 0.02 work threads 3 '{' faults 10 sleep 50 '}' fork 2 '{' exec true '}'
    replays_the_same cputrack --repeat 3 --versus 'work faults 100' true
}

@test "a replay keeps the live run's rotation, aggregation, order and stamps" {
    needs_root
    replays_the_same cpustat -T u -c page-faults,cs -c cpu-clock --metric 'x=cs/seconds' 0.02 4
    replays_the_same cpustat -n --by socket -m -c cs 0.02 2
    replays_the_same cpustat -k pic0 -o 1 -c cs 0.02 2
}

@test "a recording is the JSON report, and replays to itself" {
    for tool in cpustat trapstat; do
        $tool --format json --record run.jsonl 0.03 3 >live.jsonl
        cmp run.jsonl live.jsonl
        diff <(jq -cS . run.jsonl) <($tool --replay run.jsonl --format json | jq -cS .)
    done
    [ "$(stat -c %a run.jsonl)" = 600 ]
}

@test "the recordings of schema 1 open whole" {
    for tool in cpustat cputrack busstat trapstat; do
        file=$PROJECT/tests/fixtures/recordings/schema-1-$tool
        $tool --replay "$file.jsonl" | diff "$file.txt" -
        $tool --replay "$file.jsonl" --record again.jsonl >out
        diff <(jq -cS . "$file.jsonl") <(jq -cS . again.jsonl)
        for format in csv html; do $tool --replay "$file.jsonl" --format $format >out; done
        $tool --info "$file.jsonl" | grep -q "^tool: *$tool$"
    done
}

@test "a replay takes a new aggregation, choice of CPUs, order and metric" {
    recording 8 2 >made.jsonl
    cpustat --replay made.jsonl --format json --by socket --cpus 1-6 --metric 'cpi=cycles/instructions' --sort cycles >out.jsonl
    # shellcheck disable=SC2016 # jq's variables
    holds out.jsonl '($made | map(select(.time == 1 and .cpu >= 4 and .cpu <= 6).counts)) as $ours | rows("tick")[0]
        | .socket == 1 and .members == 3 and .counts.cycles == ($ours | map(.cycles) | add)
        and (.metrics.cpi * .counts.instructions / .counts.cycles | between(0.999999; 1.000001))' --slurpfile made made.jsonl
    holds out.jsonl 'rows("total")[0].members == 6'
    run -2 cpustat --replay made.jsonl --metric x=branches
    [[ $output == *"needs 'branches'"* ]]
}

# A sanitized program needs /proc.
# bats test_tags=unsanitized
@test "a replay needs no privilege, no /proc and no /sys" {
    needs_root
    recording 4 3 >made.jsonl
    # shellcheck disable=SC2016 # the inner shell expands it
    unshare -m sh -c 'mount -t tmpfs none /sys && mount -t tmpfs none /proc && cp "$0" /sys/ &&
        setpriv --reuid 65534 --regid 65534 --clear-groups /sys/cpustat --by core -I -' "$CPC_BUILD/bin/cpustat" <made.jsonl >out
    cpustat --by core -I made.jsonl | diff out -
}

@test "a recording cut anywhere replays to its last whole line, and says so" {
    recording 2 3 >made.jsonl
    header=$(head -n1 made.jsonl | wc -c)
    for ((size = header; size < $(wc -c <made.jsonl) - 1; size += 29)); do
        head -c $size made.jsonl >cut.jsonl
        cpustat --replay cut.jsonl --format json >out.jsonl 2>err
        grep -q 'cut.jsonl was cut off' err
        [ "$(grep -c '"tick"' out.jsonl)" -eq "$(jq -R 'fromjson? | select(.type == "tick") | 1' cut.jsonl | wc -l)" ]
    done
}

@test "a recording of a killed monitor replays" {
    cpustat --record run.jsonl 0.01 >live.text 3>&- &
    until [ "$(wc -l <live.text)" -gt 6 ]; do sleep 0.01; done
    kill -KILL $!
    wait $! || true
    run -0 --separate-stderr cpustat --replay run.jsonl
    [[ $output == "$(cat live.text)"*total* ]]
    cpustat --info run.jsonl | grep -q 'it was cut off'
}

@test "a recording that fills the disk ends the run, and replays" {
    needs_root
    mkdir small
    # shellcheck disable=SC2016 # the inner shell expands it
    run -1 unshare -m sh -c 'mount -t tmpfs -o size=8k none small; cpustat --record small/run.jsonl 0.001; status=$?; cp small/run.jsonl .; exit $status'
    [[ $output == *'No space left'* ]]
    run -0 cpustat --replay run.jsonl
    [[ $output == *total*'was cut off'* ]]
}

@test "a recording with CRLF, a byte order mark and blank lines reads like a clean one" {
    recording 2 3 >made.jsonl
    { printf '\xef\xbb\xbf' && sed 's/$/\r\n\r/' made.jsonl; } >saved.jsonl
    diff <(cpustat -I made.jsonl 2>&1) <(cpustat -I saved.jsonl 2>&1)
}

@test "a newer schema, a foreign file and a damaged line are refused by name" {
    recording 2 3 >made.jsonl
    sed '1s/"schema":1/"schema":2/' made.jsonl >newer.jsonl
    run -1 cpustat --replay newer.jsonl
    [[ $output == *'newer.jsonl has schema 2'*'newer cpctools'* ]]
    : >empty
    echo '{"a":1}' >other.json
    for file in empty other.json /bin/sh /dev/zero; do
        run -1 cpustat --replay $file
        [[ $output == *"$file"*recording* ]]
    done
    for damage in 's/"set":0/"set":7/' 's/"cycles":/"cycles":-/' 's/}$//' 's/"cycles"/"other"/'; do
        sed "4$damage" made.jsonl >damaged.jsonl
        run -1 cpustat --replay damaged.jsonl
        [[ $output == *damaged.jsonl:4:* ]]
    done
    cat made.jsonl made.jsonl >two.jsonl
    run -1 cpustat --replay two.jsonl
}

@test "a report never writes over an input" {
    recording 2 3 | tee made.jsonl >copy
    ln made.jsonl link
    run -2 cpustat --replay made.jsonl --output link
    run -2 cpustat --replay made.jsonl --record ./made.jsonl
    # shellcheck disable=SC2094 # that is the mistake
    run -2 cpustat --replay - --output made.jsonl <made.jsonl
    run -2 cputrack -o made.jsonl sort link
    cmp made.jsonl copy
}

# A sanitized program keeps freed memory.
# bats test_tags=unsanitized
@test "a replay's memory does not grow with the file" {
    for ticks in 100 10000; do
        recording 16 $ticks | cputrack --record $ticks.jsonl -o /dev/null -c task-clock cpustat --replay - >/dev/null
    done
    # shellcheck disable=SC2016 # jq's variables
    holds 10000.jsonl 'rows("usage")[0].peak_memory_bytes < ($short | rows("usage")[0].peak_memory_bytes) + 1e6' --slurpfile short 100.jsonl
}

@test "--info tells of the machine, the events and the command, and never of the environment" {
    run -3 env SECRET=hunter2 cputrack -f --record run.jsonl -c page-faults work fork 1 '{' exec true '}' exit 3
    run ! grep -q hunter2 run.jsonl
    cputrack --info run.jsonl >info
    for line in 'version: *[0-9]' 'started: *20' 'command line: *cputrack -f' 'CPUs online: *0' 'memory: *[0-9]* MiB' 'load: *[0-9]' \
        "kernel: *$(uname -r)" 'distribution: *.' 'hypervisor: *.' "executable: *$(realpath "$(command -v work)")" \
        "build id: *$(readelf -n "$(command -v work)" | awk '/Build ID/ { print $3 }')\$" ' *page-faults: mode all' 'exit status: *3' \
        'peak memory' 'voluntary switches' 'written to disk' '.*    true$'; do
        grep -q "^$line" info || { echo "no $line" && cat info && false; }
    done
}

@test "a mean is over the members that have the count" {
    local fixture=$PROJECT/tests/fixtures/recordings/schema-1
    # CPU 3 is offline in the third tick, and the others each count a billion cycles.
    cpustat -I "$fixture-cpustat.jsonl" --by system --mean --metric 'rate=cycles/seconds' --format json >out
    holds out 'rows("tick")[2] | .counts.cycles == 999890415 and (.metrics.rate | between(1.99e9; 2.01e9)) and .partial.cycles'
    cpustat -I "$fixture-cpustat.jsonl" --by socket -A 1 --mean --format json >out
    holds out 'rows("tick")[2].counts.cycles == 999890415'
    # A socket has two channels and one power meter.
    busstat --replay "$fixture-busstat.jsonl" --mean --format json >out
    holds out 'rows("tick")[1].metrics | (.read_bytes_per_s | between(2.2e9; 2.21e9)) and (.pkg_watts | between(99.9; 100.1))'
}

@test "any monitor replays trapstat's tables and busstat's device lines as text" {
    local fixture=$PROJECT/tests/fixtures/recordings/schema-1 tool
    sed 's/"layout":"bandwidth"/"layout":"devices"/' "$fixture-busstat.jsonl" >devices.jsonl
    busstat --replay devices.jsonl >devices.txt
    grep -Eq '^time +dev ' devices.txt
    for tool in cpustat cputrack busstat trapstat; do
        $tool --replay "$fixture-trapstat.jsonl" | diff "$fixture-trapstat.txt" -
        $tool --replay devices.jsonl | diff devices.txt -
    done
}

@test "a replay refuses the options that it cannot honour, and tells of what it does not hold" {
    local fixture=$PROJECT/tests/fixtures/recordings/schema-1 tool option value
    while read -r tool option value; do
        run -2 "$tool" --replay "$fixture-$tool.jsonl" "$option" ${value:+"$value"}
        [[ $output == "$tool: "*"leave out $option" ]]
    done <<END
cpustat --cgroup /
cpustat --multiplex
cputrack --repeat 2
busstat -r dram0
trapstat -t
END
    run -2 cpustat -I "$fixture-cpustat.jsonl" --cpus 99
    [[ $output == *'has no row of CPU 99'* ]]
    run -0 trapstat -I "$fixture-trapstat.jsonl" -e timer,timre
    [[ $output == *"has no trap 'timre'"* && $output != *"has no trap 'timer'"* ]]
}

@test "a run that was watched with --top still replays for Prometheus, in full" {
    recording 4 3 >made.jsonl
    cpustat -I made.jsonl --top 1 --mean --record top.jsonl >out
    diff <(cpustat -I made.jsonl --format prometheus) <(cpustat -I top.jsonl --format prometheus)
}

@test "a filtered recording may spell counts as reals, and may not lose a line's type" {
    recording 2 3 >made.jsonl
    sed -E '2,$s/("cycles":[0-9]+)/\1.0/' made.jsonl >real.jsonl
    diff <(cpustat -I made.jsonl 2>&1) <(cpustat -I real.jsonl 2>&1)
    for damage in 's/("cycles":[0-9]+)/\1.5/' 's/"type":"tick",//'; do
        sed -E "4$damage" made.jsonl >damaged.jsonl
        run -1 cpustat -I damaged.jsonl
        [[ $output == *damaged.jsonl:4:* ]]
    done
    sed '1s/T00/ 00/' made.jsonl >damaged.jsonl
    run -1 cpustat -I damaged.jsonl
    [[ $output == *'damaged, at "started"' ]]
}

@test "a column that widens for a process's row does so at the same row in a replay" {
    cputrack -f -T 0 -c task-clock -o live --record saved work threads 2 '{' spin 520 '}'
    grep -E ' exit +[0-9]{10}$' live
    cputrack --replay saved | diff live -
}
