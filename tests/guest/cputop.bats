#!/usr/bin/env bats
# cputop while the cores of a hybrid CPU come and go.

load common

setup_file() {
    command -v cputop >/dev/null || { skip_all 'cputop was not built' && return; }
    boot_for_file cputop --machine alder-lake
}

has_every_fault() {
    whole "$1" 'rows("summary")[0].lost == 0 and (rows("stack") | map(select(.frames == ["touch_pages"]).cpus[]) |
        group_by(first) | map([first[0], (map(.[1]) | add | . >= 500 and . <= 502)]) == [[0, true], [1, true], [2, true]])'
}

@test "cputop: a command is sampled in full on CPUs that came online" {
    has_every_fault command
    whole command 'rows("summary")[0] | has("missed_cpus") | not'
}

@test "cputop: a command can fork while a core whose cycles were sampled is offline" {
    whole cycles 'any(.name == "child" and .samples > 0) and (rows("summary")[0].missed_cpus | startswith("1"))'
}

@test "cputop: the system is sampled again on CPUs that came online, and the gap is told of" {
    has_every_fault system
    says system.out ', CPU 1-2 not sampled for a time'
    replays system cputop
}
