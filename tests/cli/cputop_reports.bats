#!/usr/bin/env bats
# cputop's reports, from recordings whose numbers are exact.
# shellcheck disable=SC2154 # run and the shared files set these

load ../lib/cputop

# Of 100 samples, f has 80: 60 under a and 20 under b, which recurses.
known() {
    stacks '"frames":["main","a","f"],"samples":60,"name":"one","tid":7,"cpus":[[0,50],[1,10]]' \
        '"frames":["main","b","b","f"],"samples":20,"name":"one","tid":8,"cpus":[[1,20]]' \
        '"frames":["main","b","b"],"samples":20,"name":"two","tid":9,"cpus":[[1,20]]' |
        cputop --replay - "$@" 2>/dev/null
}

graph_of_f() {
    known --top 1 "$@" | sed '1,3d; /^$/d; s/^ \{10\}//'
}

@test "self and total count recursion once" {
    [[ $(known | tail -n +3 | xargs) == '80.00% 80.00% 80 - f 20.00% 40.00% 20 - b' ]]
}

@test "fractal gives shares of the parent, and is what -g means" {
    diff <(graph_of_f -g) - <<'END'
|-- 75.00% a
|   main
`-- 25.00% b
    b
    main
END
    diff <(known -g) <(known --call-graph fractal,0.5,callee)
}

@test "graph gives shares of the whole, from either end" {
    diff <(graph_of_f --call-graph graph,caller) - <<'END'
`-- 80.00% main
    |-- 60.00% a
    |   f
    `-- 20.00% b
        b
        f
END
    [[ $(graph_of_f --call-graph graph,21) != *b* && $(graph_of_f --call-graph fractal,21) == *b* ]]
}

@test "flat lists whole chains" {
    [[ $(graph_of_f --call-graph flat | xargs) == '60.00% f a main 20.00% f b b main' ]]
    [[ $(graph_of_f --call-graph flat,30,caller | xargs) == '60.00% main a f' ]]
}

@test "sorting and filtering" {
    [[ $(known --sort command | tail -n +3 | xargs) == '80.00% 80 one 20.00% 20 two' ]]
    [[ $(known --sort cpu | tail -n +3 | xargs) == '50.00% 50 0 50.00% 50 1' ]]
    [[ $(known --sort thread --top 1 | tail -n +3 | xargs) == '60.00% 60 7 one' ]]
    [[ $(known --filter B | tail -n +3 | xargs) == '20.00% 40.00% 20 - b' ]]
    cputop --replay "$FIXTURE" --sort object | sed -n 3p | grep ' hotspots$'
}

@test "samples that stand for different numbers of events are weighted" {
    stacks '"frames":["f"],"samples":9,"events":100' '"frames":["g"],"samples":1,"events":300' >run
    cputop --replay run | sed -n 3p | grep '^ 75.00% .* g$'
}

@test "folded has a line for each stack" {
    [[ $(known --format folded) == $'one;main;a;f 60\none;main;b;b;f 20\ntwo;main;b;b 20' ]]
}

@test "names cannot drive a terminal, split a folded line or end the page's script" {
    stacks '"frames":["a;b\n\u001b[2J","</script>"],"samples":1,"name":"\u009b;\r"' >run
    for options in '-g --sort command,symbol' '--format folded' '--format html'; do
        # shellcheck disable=SC2086
        cputop --replay run $options >shown
        run ! env LC_ALL=C grep $'[\e\r\x9b]' shown
    done
    [[ $(grep -c '</script>' shown) -eq 2 ]]
    [[ $(cputop --replay run --format folded | awk -F';' '{ print NF }') == 3 ]]
}

@test "a schema 1 recording replays as it was, and describes itself" {
    cputop --replay "$FIXTURE" --format json | jq -S . | diff - <(jq -S . "$FIXTURE")
    cputop --replay "$FIXTURE" -g | grep -E '[67][0-9]\.[0-9]+% major_caller'
    cputop --replay "$FIXTURE" --annotate spin | grep 'hotspots.c$'
    run -0 cputop --info "$FIXTURE"
    [[ $output =~ tool:\ +cputop.*samples:\ +[1-9].*lost:\ +0 ]]
    run -1 cputop --replay "$FIXTURE" --annotate spn
    [[ $output == *'nearest: spin'* ]]
}

@test "cut-off, damaged, newer and foreign files" {
    head -c -40 "$FIXTURE" >short
    run -0 cputop --replay short
    [[ $output == *' spin'*'was cut off'* ]]
    stacks '"frames":[],"samples":1' '"frames":[1],"samples":1' '"frames":["f"],"samples":-1' \
        '"frames":["f"],"samples":3,"cpus":[[0,1],[1,1]]' '"frames":["f"],"samples":9223372036854775807'{,} >damaged
    run -0 cputop --replay damaged -g
    [[ $output == *'left out 5 damaged stacks'* ]]
    jq -c 'del(.sets)' "$FIXTURE" >nameless
    cputop --replay nameless | grep '^# 1260 samples of \[unknown\]'
    sed '1s/"schema":1/"schema":2/' "$FIXTURE" >newer
    run -1 cputop --replay newer
    [[ $output == *'use a newer cpctools' ]]
    run -1 cputop --replay "$BATS_TEST_FILENAME"
    [[ $output == *'not a cpctools recording'* ]]
}

@test "a recording given to the wrong tool says which one reads it" {
    recording 1 1 >monitors
    for action in --replay --info; do
        run -1 cpustat $action "$FIXTURE"
        [[ $output == *'read it with cputop' ]]
        run -1 cputop $action monitors
        [[ $output == *'read it with cpustat' ]]
    done
}

@test "--symbols agrees with nm, and lists what a recording sampled" {
    local address size
    read -r address size _ < <(nm -S "$CPC_BUILD/tests/hotspots" | grep ' spin$')
    cputop --symbols "$CPC_BUILD/tests/hotspots" |
        grep -E "^$(printf '0x%x +%d' "0x$address" "0x$size") +normal +function +spin"
    cputop --symbols "$(ldd "$CPC_BUILD/tests/hotspots" | grep -o '/.*libc\.so\.6')" --format json >out
    holds out 'any(.name == "malloc" and .table == "dynamic" and .size > 0)'
    cputop --symbols "$FIXTURE" --format json >out
    holds out 'any(.name == "spin" and .samples > 0 and .size > 0) and all(.name != "descend")'
}

@test "past the limit on stacks, the coldest lose their callers and no sample is lost" {
    stacks '"frames":["main","hot"],"samples":9' \
        "\"frames\":[\"main\",\"cold\"],\"samples\":300000,\"cpus\":[$(seq -s, -f '[%.0f,1]' 300000)]" >run
    cputop --replay run --sort symbol,cpu -g --call-graph flat,0 >report
    grep -Eq '^# 300009 samples .*, [1-9][0-9]* with their callers elided$' report
    grep -A3 '  hot$' report | grep -q ' main$'
    [[ $(awk '$2 ~ /%$/ { sum += $3 } END { print sum }' report) -eq 300009 ]]
    # What a report does not show takes no room.
    [[ $(cputop --replay run --format folded) == $'[unknown];main;hot 9\n[unknown];main;cold 300000' ]]
}

@test "batches add up, and the last totals stand" {
    {
        head -n 1 "$FIXTURE"
        printf '{"type":"progress","time":%s,"lost":%s}\n{"type":"stack","frames":["main","f"],"samples":%s}\n' 1 5 10 2 7 20
    } >run
    [[ $(cputop --replay run --format folded) == $'[unknown];main;f 30\n[lost] 7' ]]
    run -0 cputop --replay run --annotate f
    [[ $output == '# 30 samples of cpu-clock:u in 2.00 s, 7 lost'*'only saved when a run ends'*'cut off'*'at 2.000 s)' ]]
}

@test "callstat 0.1.0's stacks are read as calls" {
    local calls=$PROJECT/tests/fixtures/recordings/callstat/schema-1.jsonl total
    # exit_group has a stack, but never returns to be counted.
    total=$(jq 'select(.type == "summary").calls + 1' "$calls")
    cputop --replay "$calls" -g >report
    [[ $(head -n 1 report) == "# $total calls in "*' s' && $(sed -n 2p report) == *'total    calls  object'* ]]
    cputop --replay "$calls" --format folded >stacks
    grep -qx 'leaf;split;left;leaf 4' stacks
    grep -qxF 'execve;[no stack] 1' stacks
    [[ $(awk '{ sum += $NF } END { print sum }' stacks) == "$total" ]]
    cputop --replay "$calls" --format html | grep -q '"unit":"calls"'
    run -1 cputop --replay "$calls" --annotate leaf
    [[ $output == *'these are calls'* ]]
    run -1 cputop --symbols "$calls"
    [[ $output == *'callstat, which saves no symbols' ]]
}

@test "procstat 0.1.0's stacks are read as threads" {
    local threads=$PROJECT/tests/fixtures/recordings/procstat/schema-1.jsonl
    cputop --replay "$threads" >report
    [[ $(head -n 1 report) == '# 4 threads' && $(sed -n 2p report) == *'total  threads  object'* ]]
    [[ $(sed -n 3p report) == *' libc.so.6 '* ]]
    cputop --replay "$threads" --format folded | grep -q ';sleeper;outer;inner;rest;.* 3$'
    cputop --replay "$threads" --format html | grep -q '"unit":"threads"'
    sed '1s/"command":"stack"/"command":"map"/' "$threads" >map
    run -2 cputop --replay map
    [[ $output == *'use procstat stack'* ]]
}
