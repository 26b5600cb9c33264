#!/usr/bin/env bats
# The model itself, as perf sees it on Sapphire Rapids: poses, modes and samples.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file model --machine sapphire-rapids --kernel backport --cpus 2 --pose topdown=50/5/15/30/20/4/10/25,0x412e=5e7
}

shares='def shares: perf_count("slots") as $all |
    [perf_count("retiring", "bad-spec", "fe-bound", "be-bound", "heavy", "mispredict", "fetch", "mem-bound") * 100 / $all];
    def are($wanted): [shares, $wanted] | transpose | every(.[1] as $one | .[0] | near($one; 0.4));'

@test "a pose chosen at boot gives a rate and both levels of PERF_METRICS" {
    whole chosen "$shares"'are([50, 5, 15, 30, 20, 4, 10, 25]) and agrees(perf_rate("cache-misses"); 5e7)'
}

@test "a program can change the pose of one CPU" {
    whole here "$shares"'group_by(.cpu) |
        (.[0] | are([40, 10, 20, 30, 10, 8, 15, 20]) and agrees(perf_rate("cache-misses"); 20e6)) and
        (.[1] | are([20, 4, 70, 6, 2, 2, 60, 4]) and agrees(perf_rate("cache-misses"); 7e6))'
    refused mistyped 2 'no setting'
}

@test "PERF_METRICS covers every phase since it was written" {
    whole phases "$shares"'shares | (.[0] | between(20; 75)) and (.[3] | between(20; 75))'
}

# samples NAME user|kernel: how many there are at such an address.
samples() {
    local pattern='^ *ffff'
    [[ $2 == kernel ]] || pattern='^ *[0-9a-f]{1,12}$'
    grep -Ec "$pattern" "$1.samples" || true
}

@test "overflows are sampled in the mode that was counted, one for each period" {
    ended user 0
    # A period is a millisecond, and nearly all of the 200 are in user mode.
    (($(samples user user) >= 120 && $(samples user kernel) <= 10))
    (($(samples kernel kernel) > 0 && $(samples kernel user) <= 10))
    [[ ! -s kernel.log ]]
}

@test "PEBS samples have no skid, at a period and at a frequency" {
    ended precise 0
    (($(samples precise user) >= 120 && $(samples precise kernel) == 0))
    ended frequency 0
    (($(samples frequency user) >= 20))
}

@test "cputop takes PEBS samples too" {
    whole ours 'rows("summary")[0] | .samples >= 120 and .lost == 0'
}
