#!/usr/bin/env bats
# CSV, Prometheus and the page's data; and where reports are written.

load ../lib/common

NASTY=$'a"b,\n\e[1m\xff<'

# same_width FILE: every line has as many fields as the header, by RFC 4180.
same_width() {
    jq -Rse 'gsub("\"([^\"]|\"\")*\""; "q") | rtrimstr("\n") | split("\n") | length > 1 and (map(split(",") | length) | unique | length == 1)' "$1"
}

# column FILE NAME TYPE: that column of the lines of that type.
column() {
    awk -F, -v name="$2" -v type="$3" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) n = i } $1 == type { print $n }' "$1"
}

@test "CSV has one header and the same columns under rotation" {
    cputrack --format csv -o out.csv -T 0.05 -c page-faults -c task-clock,cs --metric 'x=cs/seconds' work sleep 300
    same_width out.csv
    [ "$(grep -c ^type, out.csv)" -eq 1 ]
    [ "$(head -n1 out.csv)" = type,time,seconds,pid,tid,name,child,args,set,page-faults,task-clock,cs,x,ran,coverage,missing ]
    [[ $(column out.csv page-faults total | xargs -d'\n' printf '[%s]') =~ ^\[[0-9]+\]\[\]$ ]]
}

@test "no two CSV columns have one name" {
    cputrack --format csv -o out.csv -c page-faults -c cs --metric time=cs/2 --metric missing=cs/3 --metric page-faults=cs/4 true
    same_width out.csv
    [[ $(head -n1 out.csv) == type,time,*,page-faults,cs,time#2,missing#2,page-faults#2,ran,coverage,missing ]]
}

@test "CSV holds the same counts as JSON, and leaves a missing one empty" {
    recording 8 100 >made.jsonl
    cpustat --replay made.jsonl --format csv >out.csv
    same_width out.csv
    diff <(column out.csv cycles tick) <(jq -r 'select(.type == "tick") | .counts.cycles // ""' made.jsonl)
    [ "$(column out.csv missing tick | sort -u | tail -n1)" = 'cycles instructions' ]
    [ "$(column out.csv coverage tick | sort -u | tail -n1)" = 0.500000 ]
}

@test "every tool's CSV is rectangular" {
    cpustat --format csv 0.05 2 >cpustat.csv
    busstat --format csv 0.05 2 >busstat.csv
    trapstat --format csv 0.05 2 >trapstat.csv
    for file in *.csv; do same_width "$file"; done
    grep -q '^type,time,seconds,cpu,set,trap,count,rate,' trapstat.csv
}

@test "a name that looks like a formula stays text in CSV" {
    for name in =1+1 +1 -1 '@SUM(A1)' ' =1'; do
        cputrack -v --format csv -o out.csv -c page-faults work name "$name"
        [ "$(column out.csv name lwp_exit)" = "'$name" ]
    done
}

@test "quotes, newlines, escapes and bad UTF-8 in a name break no format" {
    cputrack -f --record run.jsonl --names --summary -o out.text -c page-faults work name "$NASTY"
    holds run.jsonl 'rows("lwp_exit")[0].name == "a\"b,\n\u001b[1m\ufffd<"'
    cputrack --replay run.jsonl --format csv >out.csv
    cputrack --replay run.jsonl --format html >out.html
    cputrack --info run.jsonl >out.info
    cputrack --format prometheus -o out.prom -c page-faults work name "$NASTY"
    same_width out.csv
    grep -qF 'program="a\"b,\\x0a\\x1b[1m' out.prom
    for file in run.jsonl out.*; do
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        run ! grep -q $'\e' "$file"
    done
}

@test "a tick reaches a pipe though no other follows it" {
    needs_root
    mkfifo pipe
    for format in text json csv; do
        # After one tick it rests for an hour, so no buffer fills.
        cpustat --format $format -p 3600 -c cs 0.01 >pipe 3>&- &
        monitor=$!
        exec {pipe}<pipe
        run timeout 30 grep -q tick <&$pipe
        kill $monitor
        cat <&$pipe
        exec {pipe}<&-
        wait $monitor
        [ "$status" -eq 0 ]
    done
}

@test "a decimal-comma locale changes no format" {
    localedef -i de_DE -f UTF-8 ./de_DE.UTF-8 || skip 'the locale cannot be built'
    export LOCPATH=$PWD
    [ "$(LC_ALL=de_DE.UTF-8 /usr/bin/printf %.1f 1)" = 1,0 ]
    recording 2 10 >made.jsonl
    for format in text json csv prometheus html; do
        cmp <(cpustat --replay made.jsonl --format $format --metric 'x=cycles*0.5e-12') \
            <(LC_ALL=de_DE.UTF-8 cpustat --replay made.jsonl --format $format --metric 'x=cycles*0.5e-12')
    done
    LC_ALL=de_DE.UTF-8 cpustat --format json 0.05 1 >live.jsonl
    holds live.jsonl 'last.type == "end"'
}

@test "JSON and CSV reach a pipe at each tick, and end whole after Ctrl-C" {
    mkfifo pipe
    for format in json csv; do
        cpustat --format $format 0.05 >pipe 3>&- &
        monitor=$!
        {
            for _ in 1 2 3; do read -r line && echo "$line"; done
            kill -INT $monitor
            cat
        } <pipe >out.$format
        wait $monitor
    done
    holds out.json '.[-2].type == "total" and last == {type: "end", status: 0}'
    same_width out.csv
    [[ $(tail -n1 out.csv) == total,* ]]
}

@test "a reader that has stalled cannot keep SIGTERM from ending the run" {
    mkfifo pipe
    exec 5<>pipe
    cpustat --format json 0.0001 >pipe 3>&- &
    until before=$(<"/proc/$!/io") && sleep 0.3 && [ "$before" = "$(<"/proc/$!/io")" ]; do :; done
    kill $!
    status=0
    wait $! || status=$?
    [ $status -eq 1 ]
}

@test "JSON on a command's standard error has no other lines" {
    cputrack --format json true 2>out.json
    holds out.json 'first.type == "run" and last.type == "end"'
}

@test "Prometheus counters are the sums of the ticks, and a missing one has no sample" {
    recording 8 100 | head -n $((1 + 8 * 35)) >made.jsonl
    cpustat --replay made.jsonl --format prometheus >out.prom
    sum=$(jq -s 'map(select(.cpu == 3).counts.cycles) | add' made.jsonl)
    grep -qx "cpustat_events_total{cpu=\"3\",event=\"cycles\",mode=\"all\"} $sum" out.prom
    run ! grep -q 'events_total{cpu="5"' out.prom
    grep -qx 'cpustat_event_coverage_ratio{cpu="5",event="cycles",mode="all"} 0.000000' out.prom
}

@test "the Prometheus file is always whole, only rises, and any user can read it" {
    needs_root
    umask 077
    cpustat --format prometheus --output out.prom -c cpu-clock -c cs --by system 0.002 3>&- &
    monitor=$!
    eventually [ -s out.prom ]
    for _ in {1..100}; do cat out.prom; done >seen
    kill $monitor
    wait $monitor
    [ "$(grep -c '^cpustat_clock_seconds_total{set="0"' seen)" -eq 100 ]
    [ "$(grep -c '^cpustat_events_total{set="1"' seen)" -eq 100 ]
    awk '/^cpustat_clock/ { print $2 }' seen | sort -cg
    [ "$(stat -c %a out.prom)" = 644 ]
    [ "$(echo out.prom*)" = out.prom ]
}

@test "Prometheus gets each set's full count, where text would rotate them" {
    needs_root
    cputrack --format prometheus -o out.prom -T 0.01 -c page-faults -c minor-faults work repeat 20 '{' faults 500 sleep 5 '}'
    [ "$(awk '/^cputrack_events_total/ && $2 >= 10000 && $2 < 10300' out.prom | wc -l)" -eq 2 ]
}

@test "Prometheus refuses what would not be a bounded counter" {
    run -2 cputrack -f --format prometheus -o out.prom touch ran
    [ ! -e ran ]
    run -2 cpustat --top 1 --format prometheus 0.01 1
}

@test "only a regular file is replaced: a link and a pipe stay what they are" {
    ln -s real.prom link.prom
    mkfifo pipe
    cpustat --format prometheus --output link.prom 0.02 2
    [ -L link.prom ]
    grep -q '^# TYPE' real.prom
    cat pipe >piped 3>&- &
    cpustat --format prometheus --output pipe 0.02 3
    wait $!
    [ -p pipe ]
    [ -z "$(grep '^# TYPE' piped | sort | uniq -d)" ]
}

@test "a full disk is an error in every format" {
    for format in text json csv prometheus html; do
        run -1 cpustat --format $format --output /dev/full 0.01 2
        [[ $output == *'cannot write to /dev/full: No space left'* ]]
    done
}

@test "bad arguments leave an existing output alone" {
    echo precious >out
    run -2 cpustat --output out -c no-such-event
    run -2 cpustat --output out --sort nothing 0.01 1
    run -2 cpustat --output out --record ./out 0.01 1
    [ "$(cat out)" = precious ]
}

page_data() {
    sed -n 's|^<script type="application/json" id="data">\(.*\)</script>$|\1|p' "$1"
}

@test "the page's series and totals are the recording's, with gaps where counts are missing" {
    recording 8 100 >made.jsonl
    cpustat --replay made.jsonl --format html >out.html
    run ! grep -Eq 'https?:|src=|href=' out.html
    page_data out.html >data.json
    # shellcheck disable=SC2016 # jq's variables
    holds data.json 'first | ($made | rows("tick")) as $ticks | (.sets[0].figures[] | select(.name == "cycles")) as $cycles
        | $cycles.cells == ($ticks | sort_by(.cpu, .time) | map(.counts.cycles))
        and $cycles.overall[0] == ($ticks[:8] | map(.counts.cycles) | add)
        and ($cycles.quality | test("^x+p{10}x+e{10}x+mmx+$"))
        and (.totals[0].lines[1].value | tonumber) == ($ticks | map(.counts.cycles) | add)' --slurpfile made made.jsonl
}

@test "a long run's page is bounded, and a step that lacks time is a gap, not a dip" {
    recording 4 20000 | cpustat --replay - --format html >out.html
    page_data out.html >data.json
    holds data.json 'first.sets[0] | (.times | length <= 400) and .times[-1] == 20000
        and (.figures[1].cells | map(numbers) | min >= 400e6)'
}

@test "the page has no figure for a set while another has its turn, and estimates steps that they share" {
    needs_root
    sleep 60 3>&- &
    # A late tick uses up -N, so the ticks are counted here. The closed pipe ends the run.
    cputrack --format json -T 0.001 -c page-faults -c task-clock -p $! | head -n 451 >run
    kill $!
    head -n 5 run >start
    cputrack --replay start --format html >out.html
    page_data out.html >data.json
    holds data.json 'first.sets | map(.figures[0].quality) | (.[0] | test("^xn(xn)*x?$")) and (.[1] | test("^nx(nx)*n?$"))'
    cputrack --replay run --format html >out.html
    page_data out.html >data.json
    holds data.json 'first | .ticksPerStep == 2 and all(.sets[].figures[0].quality; gsub("[^e]"; "") | length > 150)'
}

@test "the heat map's tasks add up to the chart, however short their lives" {
    needs_root
    cputrack -f --format html -o out.html -T 0.1 -c page-faults work sleep 120 fork 2 '{' faults 2000 '}' sleep 120
    page_data out.html >data.json
    # shellcheck disable=SC2016 # jq's variables
    holds data.json 'first.sets[0] | (.times | length) as $steps | .figures[0] | . as $figure | all(range($steps);
        ([$figure.cells[range(.; $figure.cells | length; $steps)] | numbers] | add) - $figure.overall[.] | fabs <= 3)'
}

@test "threads that end between ticks are in the page's series" {
    needs_root
    cputrack -f --format html -o out.html -T 0.05 -c page-faults work serial 30 '{' faults 1000 sleep 5 '}'
    page_data out.html >data.json
    # shellcheck disable=SC2016 # jq's variables
    holds data.json 'first.sets[0] | ([0] + .times) as $edges | .subjectCount == 31
        and ([.figures[0].overall | to_entries[] | .value * ($edges[.key + 1] - $edges[.key])] | add | between(29000; 31500))'
}

@test "trapstat's parsable lines have the metrics too" {
    trapstat -I "$PROJECT/tests/fixtures/recordings/schema-1-trapstat.jsonl" -P -e syscall -c 3 --metric 'twice=2*syscall' >out
    [ "$(sed -n 2p out)" = '500832475 3 - twice 34.00' ]
}

@test "an estimate from a sliver of the time does not claim 0%" {
    recording 1 1 | sed '2s/}$/,"estimated":{"cycles":{"raw":1,"coverage":0.001}}}/' | cpustat -I - >out
    grep -q 'tick .*# ~<1%$' out
}

@test "the page knows when its charts are of only the top rows, or of means" {
    recording 8 3 | cpustat -I - --by core --top 2 --mean --format html >out.html
    page_data out.html >data.json
    holds data.json 'first | .top == 2 and .showsMeans'
}
