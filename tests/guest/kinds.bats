#!/usr/bin/env bats
# Sampling and the library on a hybrid CPU. Linux 6.2 rewrote how a task's events meet each kind of
# core, so all of it runs on both kernels. CPUs 0 and 1 are P-cores, 2 and 3 E-cores.
# shellcheck disable=SC2016 # jq has variables too

load common

kernels=(stable backport)

setup_file() {
    for kernel in "${kernels[@]}"; do
        mkdir "$BATS_FILE_TMPDIR/$kernel" && cd "$BATS_FILE_TMPDIR/$kernel" || return
        boot kinds --kernel "$kernel" --machine alder-lake --uncore none
    done
}

# Of a recording: what the program's samples on that CPU add up to, in column 1 (samples) or 2 (events).
on='def on($cpu; $column): [rows("stack")[] | select(.name | test("work|taskset")).cpus[] | select(.[0] == $cpu)[$column]] | add;'

# cycles NAME KIND: cputrack's count.
cycles() {
    jq "select(.type == \"total\").counts[\"cpu_$2/event=0x3c/\"]" "$1.counts"
}

@test "cputop: each kind of core gives one sample for each period of its own cycles" {
    for name in "${kernels[@]/%//period}"; do
        # On a busy host interrupts come late, and a period runs on through other tasks.
        whole "$name" "$on"'def periods($cycles): ($cycles / 1e7) as $n | between(0.75 * $n; 1.1 * $n + 3);
            (on(0; 1) | periods('"$(cycles "$name" core)"')) and (on(3; 1) | periods('"$(cycles "$name" atom)"'))'
    done
}

@test "cputop: by default it samples cycles, and weighs each kind of core by its cycles" {
    for name in "${kernels[@]/%//default}"; do
        whole "$name" "$on"'first.sets[0].events[0].key == "cycles" and
            (on(0; 2) / '"$(cycles "$name" core)"' | near(1; 0.2)) and (on(3; 2) / '"$(cycles "$name" atom)"' | near(1; 0.2))'
        share=$(awk '$NF == 3 { print $1 + 0 }' "$name.out")
        whole "$name" '[rows("stack")[].cpus[]] | 100 * (map(select(.[0] == 3)[2]) | add) / (map(.[2]) | add) | near('"$share"'; 0.01)'
    done
}

@test "cputop: the whole system, and call chains on an E-core" {
    for kernel in "${kernels[@]}"; do
        # The test PMU counts an idle CPU's cycles too.
        whole "$kernel/system" '[rows("stack")[].cpus[]] | group_by(.[0]) | map(map(.[1]) | add) |
            length == 4 and ((.[0] + .[1]) / (.[2] + .[3]) | between(1.4; 2.8))'
        whole "$kernel/chains" 'rows("stack") | map(select(.frames | last == "spin")) |
            (map(.frames[-3:-1]) | unique) == [["main", "major_caller"], ["main", "minor_caller"]] and every(.cpus | map(.[0]) == [3])'
    done
}

@test "cputop: one kind's event gives no samples on the other" {
    for name in "${kernels[@]/%//one-kind}"; do
        whole "$name" 'rows("stack") | every(.cpus | map(.[0]) == [3])'
    done
}

@test "the library counts exactly as its thread moves between kinds of core" {
    for kernel in "${kernels[@]}"; do
        holds "$kernel/own.out" 'length == 120 and every(as_caused(.values[]))'
        holds "$kernel/own-region.out" 'rows("total") | every(is_exact("0xfe") and .counts["0xfe"] == 60 * 700000001)'
    done
}

@test "looking at each kind of core leaves the command its affinity" {
    for kernel in "${kernels[@]}"; do
        says "$kernel/affinity.out" '^Cpus_allowed_list:.0-1$'
        each total "$kernel/affinity" '.counts.cycles > 0'
    done
}
