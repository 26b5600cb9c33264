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

forks_and_returns() {
    whole "$1" 'any(.name == "child" and .samples > 0) and all(.name != "stranger") and
        rows("summary")[0].missed_cpus == "1,3" and (rows("stack") | map(.cpus[][0]) | unique == [0, 1, 3] or unique == [0, 1, 2, 3])'
}

@test "cputop: a command can fork the moment a core is offline, and is sampled there when it returns" {
    forks_and_returns root
}

@test "cputop: an ordinary user's named event lets go of an offline core, and takes it back" {
    forks_and_returns user
    says user.err 'forks can fail for a moment'
}

@test "cputop: an ordinary user's default is the clock, which fails no fork" {
    says users-default.err 'sampling the CPU clock: on this hybrid CPU'
}

@test "cputop: of the CPUs' samples, -p keeps only those of the process and its children" {
    whole attached 'rows("stack") | all(.name == "wanted") and (map(.pid) | unique | length > 1)'
}

@test "cputop: the system is sampled again on CPUs that came online, and the gap is told of" {
    has_every_fault system
    says system.out ', CPU 1-2 not sampled for a time'
    replays system cputop
}
