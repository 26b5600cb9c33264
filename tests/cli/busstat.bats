#!/usr/bin/env bats
# shellcheck disable=SC2154
# busstat's devices and flags. NUMA nodes are the devices that count without a PMU.

load ../lib/monitors

# allocated NODE LOCAL REMOTE
allocated() {
    put "zen4/sys/devices/system/node/node$1/numastat" "numa_hit $2" 'numa_miss 20' 'numa_foreign 20' \
        'interleave_hit 5' "local_node $2" "other_node $3"
}

@test "-l and -e have Solaris's layout" {
    machine zen4
    run -0 busstat --sysroot zen4 -l
    same "${lines[0]}" 'Busstat Device(s):'
    [[ ${#lines[@]} == 2 && ${lines[1]} == 'dram0 dram1 dram2 dram3 '*amd_umc_3*power*'node0 node1' ]]
    busstat --sysroot zen4 -e dram >out
    same "$(head -n 3 out | xargs)" 'pic0 mem_reads mem_writes'
    same "$(tail -n 1 out)" ''
}

@test "rows have Solaris's widths" {
    machine zen4
    busstat --sysroot zen4 -w node1,pic0=numa_hit,pic1=numa_miss 1 1 >out
    same "$(sed 's/ *$//' out)" 'time dev    event0               pic0        event1               pic1
1    node1  numa_hit             0           numa_miss            0'
}

@test "nodes count allocations exactly, as deltas, sums and rates" {
    machine zen4
    start_ticking busstat --sysroot zen4 -r node --record saved 0.02
    allocated 0 1090 37
    allocated 1 5990 30
    stop
    holds out 'rows("total") | map([.device, .counts.local_allocs, .counts.remote_allocs]) == [["node0", 100, 7], ["node1", 5000, 0]]'
    holds out 'rows("tick") | all(.rates.local_allocs * .seconds - .counts.local_allocs | fabs < 0.01)'
    same "$(busstat --replay saved -n | tail -n 1 | awk '{ print $2, $4 }')" 'node1 0'
    same "$(busstat --replay saved -n -a | tail -n 1 | awk '{ print $2, $4 }')" 'node1 5000'
    busstat --replay saved --by system --format json >out
    holds out 'rows("total")[0].counts.local_allocs == 5100'
}

@test "two sets that count at once on a node each get the whole interval" {
    machine zen4
    busstat --sysroot zen4 --format prometheus --output metrics --record out \
        -w node0,pic0=local_allocs -w node0,pic0=remote_allocs 0.02 3>&- &
    # shellcheck disable=SC2034 # for stop
    monitor=$!
    eventually grep -qs '"tick"' out
    allocated 0 1090 37
    stop
    holds out '[rows("total")[].counts[]] == [100, 7]'
}

@test "a count that goes backwards is missing" {
    machine zen4
    start_ticking busstat --sysroot zen4 -r node0 0.02
    allocated 0 5 30
    stop
    holds out 'rows("tick") | map(.counts.local_allocs) | unique == [null, 0]'
}

@test "naming a counter again rotates it, and an instance's own setting wins in either order" {
    machine zen4
    start_ticking busstat --sysroot zen4 -w node0,pic0=numa_hit -w node0,pic0=numa_miss 0.02
    stop
    holds out 'rows("tick")[:3] | map(.counts | keys[]) == ["numa_hit", "numa_miss", "numa_hit"]'
    local all=dram,pic0=mem_reads one=dram1,pic0=mem_writes expected='dram0:0x10a dram1:0x20a dram2:0x10a dram3:0x10a'
    same "$(opens '.device, .config' busstat --sysroot zen4 -w "$all" -w "$one" | xargs -n 1 | sort | xargs)" "$expected"
    same "$(opens '.device, .config' busstat --sysroot zen4 -w "$one" -w "$all" | xargs -n 1 | sort | xargs)" "$expected"
}

@test "a family's name leaves out its free-running twin, and each die in the mask is opened" {
    machine icelake-sp
    same "$(opens '.pmu, .cpu' busstat --sysroot icelake-sp -w uncore_imc,pic0=cas_count_read | xargs -n 1 | sort | xargs)" \
        "$(echo uncore_imc_{0,1}:{0,4})"
    put icelake-sp/sys/bus/event_source/devices/uncore_imc_0/cpumask 0,2,4,6
    same "$(opens .cpu busstat --sysroot icelake-sp -w uncore_imc_0,pic0=0x304)" '0 2 4 6'
    put icelake-sp/sys/bus/event_source/devices/uncore_imc_1/cpumask 0,2,4,6
    same "$(opens 'select(.config == "0xf04") | .pmu, .cpu' busstat --sysroot icelake-sp | xargs -n 1 | sort | xargs)" \
        "$(echo uncore_imc_{0,1}:{0,2,4,6})"
}

@test "a family's instances may be numbered with no underscore, or by address" {
    machine kunpeng
    same "$(opens .pmu busstat --sysroot kunpeng -w hisi_sccl1_ddrc,pic0=flux_rd)" "$(echo hisi_sccl1_ddrc{0,1})"
    same "$(opens .pmu busstat --sysroot kunpeng -w hisi_sccl1_ddrc1,pic0=flux_rd)" hisi_sccl1_ddrc1
    machine neoverse-n1
    same "$(opens .pmu busstat --sysroot neoverse-n1 -w arm_dmc620,pic0=clkdiv2_rdwr)" "$(echo arm_dmc620_10008c{0,4}00)"
}

@test "the fabric of a Zen+ or of a Zen 2 desktop is not taken for a server's" {
    local model
    machine zen2
    for model in 8 113; do
        sed -i -E "s/^(model\s*: ).*/\1$model/" zen2/proc/cpuinfo
        same "$(opens 'select(.pmu == "amd_df") | .config' busstat --sysroot zen2)" ''
        refuses 1 'there is no dram0' busstat --sysroot zen2 --dry-run -r dram0
    done
}

@test "with no memory controller it shows the live nodes, and says what they are" {
    [[ -e /sys/devices/system/node/node0/numastat ]] || skip 'this kernel has no NUMA nodes'
    cover_pmus
    printf '#!/bin/bash\nexec %s busstat "$@"\n' "${covered[*]@Q}" >covered-busstat
    chmod +x covered-busstat
    start_ticking ./covered-busstat 0.02
    work faults 20000
    stop
    grep -q 'not memory traffic' err
    # The kernel folds its per-CPU counts in when they are read.
    holds out 'rows("total") | map(.counts | .local_allocs + .remote_allocs) | add >= 15000'
    refuses 1 'there is no dram0' ./covered-busstat -r dram0
}

@test "bad input gets one message" {
    machine zen4
    refuses 1 "no device 'nod0' (nearest: node0" busstat --sysroot zen4 -r nod0
    refuses 1 "no device 'nope'" busstat --sysroot zen4 -e nope
    refuses 1 dram9 busstat --sysroot zen4 -r dram9
    refuses 2 'nearest: local_allocs' busstat --sysroot zen4 -w node0,pic0=local_alocs
    refuses 2 'nearest: mem_reads' busstat --sysroot zen4 --dry-run -w dram0,pic0=mem_read
    refuses 2 '-r takes a device and no events' busstat --sysroot zen4 -r node0,pic0=numa_hit
    refuses 2 'add --dry-run' busstat --sysroot zen4 -r dram0
    refuses 2 "cannot be added up by 'core'" busstat --by core
    refuses 2 "bad interval '0'" busstat 0
}

@test "the captured Broadwell: channels by socket, split fields, config1 and power" {
    captured event_source/broadwell-ep-2s.tar.xz
    same "$(opens '.device, .pmu, .cpu' busstat --sysroot root -w dram,pic0=mem_reads)" \
        "$(for n in {0..9}; do echo "dram$n:uncore_imc_$((n % 5)):$((n < 5 ? 0 : 10))"; done | xargs)"
    same "$(opens .config busstat --sysroot root -r dram9)" '0x304 0xc04'
    same "$(opens '.config, .cpu' busstat --sysroot root -w uncore_qpi_0,pic0=uncore_qpi_0/event=0x138,umask=1/)" \
        '0x200138:0 0x200138:10'
    same "$(opens '.config, .config1' busstat --sysroot root -w uncore_cbox_9,pic0=0x35,umask=1,filter_opc=0x182)" \
        "$(echo 0x135:0x1820000000000000{,})"
    same "$(opens '.event, .cpu' busstat --sysroot root -r power)" 'energy-pkg:0 energy-pkg:10'
}

@test "a DMC-620 whose driver shows no cpumask is found, and opened once" {
    machine neoverse-n1
    rm neoverse-n1/sys/bus/event_source/devices/arm_dmc620_*/cpumask
    local fields='.device, .pmu, .cpu, .socket'
    same "$(opens "$fields" busstat --sysroot neoverse-n1)" 'dram0:arm_dmc620_10008c000:0:0 dram1:arm_dmc620_10008c400:0:0'
    same "$(opens .cpu cpustat --sysroot neoverse-n1 -c arm_dmc620_10008c000/clkdiv2_rdwr/)" 0
    # With two sockets, nothing says which one a controller is on.
    put neoverse-n1/sys/devices/system/cpu/cpu3/topology/physical_package_id 1
    same "$(opens "$fields" busstat --sysroot neoverse-n1)" 'dram0:arm_dmc620_10008c000:0 dram1:arm_dmc620_10008c400:0'
}
