#!/usr/bin/env bats
# The cross-built monitors and library, on the real PMUv3 driver with exact instruction counts.

load ../lib/common

setup_file() {
    export JOB=$BATS_FILE_TMPDIR/job
    mkdir "$JOB"
    make -s -C "$PROJECT" BUILD="$CPC_BUILD" arm64
    cp -a "$CPC_BUILD"/arm64/bin/* "$CPC_BUILD"/arm64/lib/libcounters.so* "$CPC_BUILD/arm64/tests/count" "$JOB"
    cat >"$JOB/script" <<'END'
export PATH=$PWD:$PATH LD_LIBRARY_PATH=$PWD
twelve=instructions,instructions,instructions,instructions,instructions,instructions
twelve=$twelve,$twelve
for access in 0 1; do
    echo $access >/proc/sys/kernel/perf_user_access
    for size in 2000 2000000 200000000; do count instructions,cycles loop $size; done >loops.$access
    count instructions:u,instructions:k reads 1000 >reads.$access
    count $twelve loop 1000000000 >multiplexed.$access
    count instructions region 20000000 >region.$access
done
count instructions,page-faults loop 2000000 >mixed
count $twelve region 1000000000 >region.multiplexed
for size in 2 200000002; do
    cputrack --format json -o loop.$size -c instructions,INST_RETIRED,r8,instructions:k count task-clock loop $size
done
cputrack --format json -o modes -c instructions:u,instructions:k,instructions,sys count task-clock faults 5000
cputrack --format json -o shared -c $twelve count task-clock loop 1000000000
cputrack -f --format json -o followed -c instructions sh -c 'count task-clock loop 200000000; true'
cpustat --format json --output cpustat.json 0.1 2
trapstat --format json --output trapstat.json 0.1 2
busstat -l >busstat.out
cputop -c cycles --period 100000 --format json -o cputop.json count task-clock loop 100000000
callstat -S -L -u libc:read --format json -o callstat.json count task-clock faults 1000
mkfifo /tmp/quiet
exec 5<>/tmp/quiet
count task-clock cgroup / </tmp/quiet &
sleep 1
procstat stack --format json $! >procstat.json
kill $!
END
    "$PROJECT/tests/guest/rig/boot" --arch arm64 "$JOB" script || { cat "$JOB/output" && false; }
}

setup() {
    cd "$JOB" || return
}

@test "arm64: the library reads a loop of N instructions as N plus one small constant" {
    for access in 0 1; do
        extra=$(awk 'BEGIN { split("2000 2000000 200000000", n) } NR % 2 && $2 == "exact" { print $1 - n[(NR + 1) / 2] }' loops.$access)
        [ "$(wc -l <<<"$extra")" -eq 3 ]
        [ "$(sort -u <<<"$extra")" -gt 0 ]
        [ "$(sort -u <<<"$extra")" -lt 1000 ]
    done
    awk 'NR == 1 { exit !($1 > 2000000 && $1 < 2001000 && $2 == "exact") }' mixed
}

@test "arm64: a thread reads its own counters with no system call where the kernel allows" {
    # A thousand system calls are hundreds of thousands of instructions in the kernel.
    [ "$(awk 'NR == 2 { print $1 }' reads.0)" -gt 200000 ]
    [ "$(awk 'NR == 2 { print $1 }' reads.1)" -lt 20000 ]
}

@test "arm64: regions count their own instructions" {
    for access in 0 1; do
        holds region.$access 'rows("total")[0].counts | .calls == 10 and (.instructions | between(20000000; 20005000))'
    done
}

@test "arm64: cputrack reads N more for a loop that is N longer, under each name of the event" {
    # shellcheck disable=SC2016 # jq's variables
    holds loop.200000002 'rows("total")[0].counts as $long | ($short | rows("total")[0].counts) as $base
        | ($long.instructions - $base.instructions | between(199999000; 200001000))
        and $long.INST_RETIRED == $long.instructions and $long.r8 == $long.instructions' --slurpfile short loop.2
    holds followed 'rows("lwp_exit") | any(.name == "count" and (.counts.instructions | between(200000000; 201000000)))'
}

@test "arm64: user and kernel mode are told apart, and add up" {
    holds modes 'rows("total")[0].counts | .["instructions:k"] > 10 * .["instructions:u"]
        and (.instructions - .["instructions:u"] - .["instructions:k"] | between(-5000; 5000))'
    holds loop.200000002 'rows("total")[0].counts | .["instructions:k"] < .instructions / 10'
}

@test "arm64: multiplexed estimates are within 1%" {
    holds shared 'rows("total")[0] | (.estimated | length == 12) and all(.counts[]; between(990e6; 1010e6))'
    holds region.multiplexed 'rows("total")[0] | (.estimated | length == 12) and all(.counts | del(.calls)[]; between(990e6; 1010e6))'
    for access in 0 1; do
        [ "$(awk '$2 == "estimated" && $1 > 990e6 && $1 < 1010e6' multiplexed.$access | wc -l)" -eq 12 ]
    done
}

@test "arm64: cpustat, trapstat and busstat run" {
    holds cpustat.json 'first.machine.cpu_id == "0x00000000410fd070" and (rows("total")[0].counts.instructions > 0)'
    holds trapstat.json 'rows("total")[0].counts | .syscall > 0 and any(keys[]; test("^irq-[0-9]+:arch_timer$"))'
    grep -q node0 busstat.out
}

@test "arm64: cputop samples cycles, and both companions unwind" {
    holds cputop.json 'rows("stack") | map(select(.frames | last == "main" and index("__libc_start_main")).samples) | add | between(995; 1005)'
    holds procstat.json 'rows("stack")[0].frames | first == "_start" and index("main") and (last | test("read"))'
}

@test "arm64: callstat names system calls, and times a function to its return" {
    jq -es 'map(select(.name == "read")) | (map(.kind) | sort) == ["function", "syscall"] and
        all(.calls >= 1000 and .calls < 1100 and (.seconds // .seconds_with_probes) > 0 and .untimed == null)' callstat.json
}
