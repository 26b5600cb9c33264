#!/usr/bin/env bats
# A two-socket Skylake server with memory controllers and RAPL, posing as 75% in user mode.
# shellcheck disable=SC2016 # jq has variables too

load common

setup_file() {
    boot_for_file skylake --machine skylake-sp --pose user=75
}

@test "cpustat: sets take turns, with exact counts for each CPU and totals that add up" {
    each tick rotation 'if .set == 0 then exact("cycles"; 2e9) and exact("instructions"; 4e9)
        else exact("branches"; 8e8) and exact("branch-misses"; 16e6) end'
    whole rotation 'rows("tick") | group_by(.time) | every(map(.cpu) == [0, 1, 2, 3]) and
        map(.[0].set) == [range(length) % 2]'
    whole rotation '(rows("total") | length) == 2 and (. as $all | ["cycles", "branches"] |
        every(. as $key | $all | (rows("total") | sum($key)) == (rows("tick") | sum($key))))'
}

@test "cpustat: the text has Solaris's columns and the same numbers" {
    says rotation.out '^ +time cpu event +pic0 +pic1$'
    says rotation.out ' 4 total +[0-9]+ +[0-9]+  # pic0=branches,pic1=branch-misses,sys ran [0-9]+%$'
    diff <(awk '$3 == "tick" { print $2, $4, $5 }' rotation.out) \
        <(jq -r 'select(.type == "tick") | [.cpu, .counts[]] | join(" ")' rotation.json)
}

@test "cputrack: exact totals of threads and children, and the command's status" {
    ended track 7
    holds track.json '(rows("tick") | length > 0) and (rows("exit") |
        every(timed("Cycle_cnt"; 1.5e9) and timed("Instr_cnt"; 3e9) and .counts["0xff"] > 230e6))'
    says track.out " all +exit +$(jq -r 'select(.type == "exit") | [.counts[]] | join(" +")' track.json)\$"
    says track.err 'user mode only'
}

@test "busstat: lists devices and events, and counts one channel" {
    says devices.out '^Busstat Device\(s\):$'
    says devices.out '^dram0 dram1 dram2 dram3 power uncore_cha_0 uncore_imc_0 uncore_imc_1 node0 node1$'
    says dram-events.out '^pic0$'
    says dram-events.out '^mem_writes$'
    each tick dram '.device == "dram0" and exact("mem_reads"; 3e6) and exact("mem_writes"; 1e6)'
    diff <(awk 'NR > 1 { print $2, $3, $4, $5, $6 }' dram.out) \
        <(jq -r 'select(.type == "tick") | [.device, (.counts | to_entries[][])] | join(" ")' dram.json)
}

@test "trapstat: interrupts, system calls and TLB misses, a column for each CPU" {
    says traps.out '^vct name +\| +cpu0 +cpu1 +cpu2 +cpu3$'
    says traps.out '^  - dtlb-miss +\|( +[0-9]+){4}$'
    each tick traps "about(\"itlb-miss\"; $(raw all 0xe85)) and about(\"dtlb-miss\"; $(raw all 0xe08 0xe49))"
    whole traps 'rows("tick") | sum("syscall") > 0 and sum("timer") > 0 and sum("context-switch") > 0'
}

@test "trapstat: rates divide by the time that was counted, and -P prints them" {
    each tick traps-parsable "exact(\"dtlb-miss\"; $(raw all 0xe08 0xe49))"
    diff <(cut -d' ' -f2- traps-parsable.out) \
        <(jq -r 'select(.type == "tick") | "\(.cpu) - dtlb-miss \(.rates["dtlb-miss"] | round)"' traps-parsable.json)
}

# perf_rate FILE EVENT: the first count of it, per second of running time.
perf_rate() {
    sed 's/^CPU0,//' "$1" | awk -F, -v event="$2" '$3 == event { printf "%.0f\n", 1e9 * $1 / $4; exit }'
}

@test "perf stat finds the same rates" {
    ended perf 0
    whole rotation "rows(\"tick\") | map(select(.set == 0)) | every(exact(\"cycles\"; $(perf_rate perf.err cycles)))"
    whole rotation "rows(\"tick\") | map(select(.set == 1)) |
        every(.counts.branches / .seconds | near($(perf_rate perf.err branches); 1000))"
    each tick dram ".rates.mem_reads | near($(perf_rate perf.err reads); 1000)"
    whole follow "rows(\"total\") | every(.counts.instructions / .counts[\"0xff\"] * 1e9 |
        near($(perf_rate perf-task.err instructions:u); 1000))"
}

@test "user mode by default; sys, nouser and :k" {
    each tick modes 'exact("cycles"; 1.5e9) and exact("cycles#2"; 2e9) and exact("cycles#3"; 5e8) and exact("cycles:k"; 5e8)'
    says modes.err 'user mode only'
    [[ ! -s rotation.err ]]
}

@test "attributes and raw codes reach the counter" {
    each tick attributes "exact(\"0x2e\"; 20e6) and exact(\"0xc2\"; $(raw all 0x28400c2)) and
        exact(\"r01c2\"; $(raw all 0x1c2)) and exact(\"cpu/event=0xd1,umask=8/\"; $(raw all 0x8d1))"
}

@test "vendor, libpfm4 and PAPI names" {
    each tick names "exact(\"BR_INST_RETIRED.NEAR_CALL\"; $(raw user 0x2c4)) and exact(\"PAPI_tot_ins\"; 3e9) and
        exact(\"skx::l2_rqsts:miss\"; $(raw user 0x3f24)) and
        exact(\"OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE\"; $(rig_core_rate 0x1b7 core 0x10001) * 0.75)"
}

@test "an event that cannot be counted is an error" {
    refused unsupported 1 "stalled-cycles-backend.*does not support"
    refused mistyped 2 'nearest: BR_INST_RETIRED.NEAR_CALL'
}

@test "an uncore event is refused for a program, and counted once for each socket" {
    refused track-uncore 2 'whole machine.*use busstat'
    refused library-uncore 1 'whole machine.*use busstat'
    refused sample-uncore 2 'outside the cores.*use busstat'
    whole cpus-uncore 'rows("tick") | map(select(.counts[] != null)) | map(.cpu) == [0, 2] and
        every(exact("uncore_imc_0/cas_count_read/"; 3e6 * (1 + 5 * .cpu)))'
}

@test "rdpmc: exact counts with no system call, as the thread moves" {
    for name in own user2-own; do
        ended $name 0
        holds $name.out 'every(.read_calls == 0 and as_caused(.values[]))'
    done
    holds own.out 'length == 200'
    # Cycles are read just before and just after the nanoseconds.
    holds own-timed.out 'every(.read_calls == 0 and (.values | map(.count) | . as [$before, $ns, $after] |
        $ns > 0 and (1.5 * $ns | between($before - 1e6; $after + 1e6))))'
}

@test "rdpmc: counters that prctl disabled for a while are missing" {
    [[ $(grep -c ' missing ' own-toggled.out) == 2 ]]
}

@test "rdpmc: a long count stays exact beside a kernel event, and in a region" {
    holds own-mixed.out 'length == 200 and every(as_caused(.values[0])) and (map(.read_calls) | add | between(200; 210))'
    holds own-region.out 'rows("total") | every(is_exact("0xfe") and .counts["0xfe"] == 100 * 700000001)'
}

@test "rdpmc: multiplexed counters are estimates, and between them miss nothing" {
    holds own-shared.out 'every(as_caused(.values[] | select(.quality == "exact")))'
    # A group of four and a group of two take turns.
    holds own-shared.out 'last | .caused as $caused | .read_calls == 2 and (.values | every(.quality == "estimated") and
        ([first, last | .count * .coverage] | add | near($caused; $caused / 1e4)))'
}

@test "rates at a 2 ms interval are the true ones" {
    each tick brief-bus 'exact("mem_reads"; 3e6) and (.rates.mem_reads - 3e6 | fabs) * .seconds < 2'
    each tick brief-traps "(.rates[\"dtlb-miss\"] - $(raw all 0xe08 0xe49) | fabs) * .seconds < 4"
}

@test "counting hardware, even more than fits, changes no sysctl" {
    ended opens 0
    says opens.calls 'uncore_imc_0/type.*O_RDONLY'
    run ! grep -E '/(proc|sys)/.*O_(WRONLY|RDWR)' opens.calls
}

@test "an oversized set is split, scaled and marked, and the kernel's events stay exact" {
    each tick split 'scaled("cycles"; 2e9) and scaled("branch-misses"; 16e6) and scaled("cache-misses"; 20e6) and
        is_exact("page-faults")'
    says split.out ' tick .*  # ~[0-9]+%$'
    says split.out ' total .*  # ~[0-9]+%$'
    each exit track-split 'is_exact("task-clock") and (.seconds = .counts["task-clock"] / 1e9 |
        scaled("cycles"; 1.5e9) and scaled("cache-misses"; 15e6))'
    each tick bus-split 'scaled("mem_reads"; 3e6) and scaled("0x14"; 21000)'
}

@test "each thread is scaled by its own times, and the total by those of them all" {
    whole follow-split 'rows("lwp_exit") | map(select(.tid != .pid)) | length == 2 and
        every(.seconds = .counts["task-clock"] / 1e9 | scaled("cycles"; 1.5e9) and scaled("cache-misses"; 15e6))'
    whole follow-split '(rows("lwp_exit") | [sum("cycles"), (map(.estimated.cycles.raw // .counts.cycles) | add)]) as [$all, $raw] |
        rows("total") | every(agrees(.counts.cycles; $all) and .estimated.cycles.raw == $raw and agrees(.estimated.cycles.coverage; $raw / $all))'
}

@test "--multiplex counts every set in every tick" {
    whole multiplex 'rows("tick") | length == 8 and
        every(if .set == 0 then scaled("cycles"; 2e9) and scaled("0xff"; 1e9) else scaled("branches"; 8e8) end)'
}

@test "the events of a formula are counted together" {
    each tick formulas '.estimated["cycles#2"].coverage == .estimated["cache-misses"].coverage and
        (.metrics | (.ipc | near(2; 1e-6)) and (.a | near(0.408; 1e-6)) and (.b | near(0.05; 1e-6)))'
    says formulas.out 'pic5 +ipc +a +b$'
}

@test "presets" {
    each tick default 'exact("cycles"; 2e9) and figure("ipc"; 2)'
    each tick preset-ipc 'figure("ipc"; 2)'
    each tick preset-branch 'figure("branch_pct"; 20) and figure("mispredict_pct"; 2) and figure("branch_mpki"; 4)'
    each tick preset-tlb "figure(\"itlb_mpki\"; $(raw all 0xe85) / 4e6) and figure(\"dtlb_mpki\"; $(raw all 0xe08 0xe49) / 4e6)"
    each tick preset-cache '[.metrics[]] | length == 4 and every(. > 0)'
    each tick preset-flops '.metrics | .gflop_per_s / .flop_per_cycle | near(2; 0.5)'
    each tick preset-topdown '[.metrics[]] | length == 4 and (add | near(100; 1))'
    each tick preset-os 'is_exact("context-switches")'
}

@test "cpustat adds up by socket" {
    whole sockets 'rows("tick") | map(.socket) == [0, 1] and every(.members == 2 and timed("cycles"; 2e9))'
}

@test "cpustat -p rests between cycles, and counts nothing meanwhile" {
    each tick period 'if .set == 0 then exact("cycles"; 1.5e9) else exact("instructions"; 3e9) end'
    whole period 'rows("tick") | last.time >= 1.4 and (map(.seconds) | add) < last.time - 0.2'
}

@test "cputrack: --passes and rotation give exact counts" {
    whole passes 'rows("total") | map(.set) == [0, 1] and
        (.[0] | timed("cycles"; 1.5e9) and timed("branches"; 6e8)) and (.[1] | timed("cache-misses"; 15e6))'
    whole passes 'rows("exit") | map(.pid) | unique | length == 2'
    whole track-rotation 'rows("exit") | length == 2 and (.[0] | timed("cycles"; 1.5e9)) and (.[1] | timed("instructions"; 3e9))'
    says track-rotation.out 'exit .* ran [0-9]+%'
}

@test "cputrack: --passes splits a set, and a sum, until every count is exact" {
    whole passes-split 'rows("total") | every(.estimated == null and .partial == null and .missing == null and
        .metrics.flop_per_cycle > 0)'
}

@test "cputrack -f: a thread that never got a counter leaves the total an estimate" {
    whole follow-brief 'rows("total") | every(.partial == null and .missing == null and .estimated != null)'
}

@test "cputrack -f: threads add up to processes, and processes to the whole" {
    each lwp_exit follow '.counts["0xff"] > 0 and timed("cycles"; 1.5e9) and timed("instructions"; 3e9)'
    whole follow '(rows("lwp_exit") | length) == 10 and (rows("exit") | length) == 3 and
        ([rows("lwp_exit"), rows("exit"), rows("total") | sum("cycles")] | unique | length) == 1'
}

@test "cputrack -p counts the threads of a running process" {
    each tick attach '.counts["0xff"] > 0 and timed("cycles"; 1.5e9)'
    whole attach-follow 'rows("tick") | length == 3 and every(timed("cycles"; 1.5e9)) and sum("cycles") > 0'
}

@test "busstat with no arguments: bandwidth and power of each socket" {
    channels bandwidth 4 3e6 1e6
    # A socket may hold several nodes, and nothing says which of them a controller serves.
    each tick bandwidth '.node == null'
    says bandwidth.out '^ +time socket +read_bytes_per_s +write_bytes_per_s +pkg_watts +ram_watts$'
    whole bandwidth-sockets 'rows("tick") | map(.socket) == [0, 1] and
        every(about("mem_reads"; 9e6 + 60e6 * .socket) and (50 * (1 + .socket)) as $watts | .metrics.pkg_watts | near($watts; $watts / 4))'
    says bandwidth-devices.out ' 1 dram3 +230[34][0-9]{6} +76[78][0-9]{6} +- +-$'
    says bandwidth-devices.out ' 1 power +- +- +100\.00 +20\.00$'
}

@test "busstat: power is in watts, once for each socket" {
    whole power 'rows("tick") | map(.socket) == [0, 1] and
        every(figure("pkg_watts"; 50 * (1 + .socket)) and figure("ram_watts"; 10 * (1 + .socket)))'
}

@test "busstat: a counter named twice takes turns, beside a device that does not" {
    each tick bus-rotation 'if .device == "dram3" then exact("mem_reads"; 36e6) else exact("mem_writes"; 1e6) and
        if .set == 0 then exact("mem_reads"; 3e6) else exact("clockticks"; 1000) end end'
    whole bus-rotation 'rows("tick") | map(select(.device == "dram0").set) | length > 1 and . == [range(length) % 2]'
}

@test "busstat: all instances, with one of them set apart" {
    whole bus-all 'rows("tick") | map(.device) == ["dram0", "dram1", "dram2", "dram3"] and
        (.[1] | exact("mem_reads"; 6e6)) and (.[2] | exact("mem_writes"; 11e6) and .counts.mem_reads == null)'
}

@test "busstat -a -n prints running sums and no header" {
    diff <(awk '{ print $4 }' bus-sums.out) \
        <(jq -n 'foreach (inputs | select(.type == "tick")) as $row (0; . + $row.counts.mem_reads)' bus-sums.json)
}

@test "busstat: sysfs, libpfm4 and raw events of any uncore PMU" {
    whole bus-names 'rows("tick") | length == 6 and every(if .device == "uncore_cha_0"
        then exact("UNC_C_CLOCKTICKS"; 1000 * (5 + 10 * .socket))
        else (1 + (.device[-1:] | tonumber) + 10 * .socket) as $times | exact("cas_count_read"; 3e6 * $times) and
            exact("UNC_M_CAS_COUNT.WR"; 1e6 * $times) and exact("0x102"; 259e3 * $times) and
            figure("cas_count_read_mib"; .counts.cas_count_read * 64 / 1048576) end)'
}

@test "trapstat -t: page walks by mode, and their share of cycles" {
    each tick tlb "scaled(\"dtlb-miss:u\"; $(raw user 0xe08 0xe49)) and scaled(\"itlb-miss:k\"; $(raw kernel 0xe85)) and
        figure(\"itlb_walk_user_pct\"; $(raw user 0x1001085) / 2e7) and
        figure(\"dtlb_walk_kernel_pct\"; $(raw kernel 0x1001008 0x1001049) / 2e7)"
    says tlb.out '^  3 u\|.* 1\.2 \|.* 2\.4 \| 3\.6  # ~[0-9]+%$'
    says tlb.out '^ ttl \|.* 1\.6 \|.* 3\.2 \| 4\.8'
    [[ $(awk 'NF == 11 && $3 ~ /^[uk]$/' tlb-parsable.out | wc -l) -eq 8 ]]
}

@test "trapstat -T: page walks by size" {
    each tick tlb-sizes "scaled(\"itlb-miss-4k:u\"; $(raw user 0x285)) and scaled(\"dtlb-miss-1g:k\"; $(raw kernel 0x808 0x849))"
    says tlb-sizes.out '^  0 u   2m\| +- +- +[0-9]+ +- \|'
}

@test "trapstat COMMAND counts that program's own traps" {
    each total traps-command "(.counts[\"page-fault\"] | between(1000; 1200)) and (.counts.syscall | between(5000; 5200)) and
        (.counts[\"dtlb-miss\"] / .counts[\"itlb-miss\"] | near($(raw all 0xe08 0xe49) / $(raw all 0xe85); 0.001))"
}

@test "--doctor, --list and -h describe this PMU" {
    says doctor.out '^hardware events +yes +PMU cpu, with 4 general counters free'
    says doctor.out '^libpfm4 names +yes +skx'
    says doctor.out '^memory controllers +yes +channels: 4'
    says list.out '^cycles +generic'
    says list-pattern.out '^BR_MISP_RETIRED:NEAR_CALL +libpfm4 +Counts'
    says bus-list.out '^dram0 +UNC_M_CAS_COUNT:RD '
    ended help 0
    says help.out '^CPU performance counter interface: .*Skylake'
    says help.out 'PAPI_tot_cyc'
}

@test "an ordinary user is told which paranoid level each thing needs" {
    for level in 3 2 1; do
        refused "user$level-cpustat" 1 "paranoid is $level.*paranoid=0"
    done
    refused user3-user 125 'paranoid is 3.*paranoid=2'
    refused user3-sys 125 'paranoid is 3.*paranoid=1'
    refused user2-sys 125 'paranoid is 2.*paranoid=1'
    refused user-dram 1 'paranoid is 3.*paranoid=0'
    says user-doctor.out '^own programs +no .*paranoid is 3'
    says user-doctor.out '^preset ipc +no .*permission'
}

@test "an ordinary user counts what each level allows" {
    each total user2-user 'timed("cycles"; 1.5e9)'
    each total user1-sys 'timed("cycles"; 2e9)'
    whole user1-default '.[0].sets[0].events[0] | .key == "cycles" and .mode == "all"'
    whole user2-default '.[0].sets[0].events[0] | .key == "cycles" and .mode == "user"'
    says user2-default.err 'user mode only'
    says user2-doctor.out '^hardware events +yes +PMU cpu, with 4 general counters free'
    says user2-doctor.out '^own programs +yes'
    each total user3-default '.counts["page-faults"] > 0'
    says user3-default.err 'paranoid is 3'
}

@test "an ordinary user gets no false zero" {
    for level in 3 2 1; do
        each total "user$level-faults" '(.counts["page-faults"] | between(1000; 1200)) and .counts["context-switches"] >= 10'
    done
    each total user3-faults 'missing("cpu-migrations"; "paranoid is 3")'
    each total user2-faults 'missing("cpu-migrations"; "paranoid is 2")'
    each total user1-faults 'is_exact("cpu-migrations")'
    each tick user-trapstat 'missing("page-fault"; "paranoid") and missing("dtlb-miss"; "paranoid") and missing("syscall"; "root")'
    whole user-trapstat 'rows("tick") | sum("timer") > 0'
}

@test "an ordinary user's monitors show what /proc and /sys give, and say so" {
    ended user-default 0
    says user-default.out 'idle_pct'
    says user-default.err '/proc/stat.*paranoid is 3'
    ended user-busstat 0
    says user-busstat.out 'node1 +local_allocs'
    says user-busstat.err 'not memory traffic.*paranoid is 3'
}

@test "recordings replay to the live text" {
    for name in rotation split multiplex formulas preset-topdown period; do
        replays $name cpustat
    done
    for name in track follow passes track-split track-rotation; do
        replays $name cputrack
    done
    for name in dram bandwidth bus-rotation bus-names bus-split power; do
        replays $name busstat
    done
    for name in traps tlb tlb-sizes; do
        replays $name trapstat
    done
}
