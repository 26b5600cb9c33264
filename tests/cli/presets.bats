#!/usr/bin/env bats
# shellcheck disable=SC2016
# The built-in events files, on every synthetic machine.

load ../lib/monitors

setup_file() {
    local name
    cd "$BATS_FILE_TMPDIR" || return
    for name in $("$PROJECT/tests/fixtures/machines/unpack" --list); do
        machine "$name"
    done
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# preset MACHINE NAME: its distinct encodings on CPU 0, in order of value.
preset() {
    opens .config cpustat --sysroot "$1" --cpus 0 --preset "$2" | tr ' ' '\n' | sort -u | xargs
}

# overview MACHINE EXPECTED, as pmu:config:cpu.
overview() {
    same "$(opens '.pmu, .config, .cpu' busstat --sysroot "$1")" "$2"
}

@test "each machine has the presets that docs/hardware.md promises" {
    local name expected
    for name in */; do
        case ${name%/} in
        alderlake | alderlake-n | haswell) expected=flops ;;
        zen2 | zen3) expected=topdown ;;
        zen1 | hygon) expected='cache topdown' ;;
        ampereone | goldmont | ivybridge | unknown-hybrid) expected='cache flops' ;;
        neoverse-n1 | kunpeng) expected='flops topdown' ;;
        unknown-x86) expected='cache flops topdown' ;;
        imx8) expected='cache flops tlb topdown' ;;
        arrowlake-old-kernel) expected='cache flops tlb topdown topdown-events' ;;
        no-pmu) expected='branch cache flops ipc tlb topdown' ;;
        *) expected= ;;
        esac
        same "$name lacks $(cpustat --sysroot "$name" --doctor |
            awk '$1 == "preset" && $3 != "yes" { print $2 }' | sort | xargs)" "$name lacks $expected"
    done
}

@test "every preset opens counters on every CPU of every machine, in both modes" {
    local name presets
    for name in */; do
        [[ $name != no-pmu/ ]] || continue
        mapfile -t presets < <(cpustat --sysroot "$name" --doctor | awk '$1 == "preset" && $3 != "no" { print "--preset=" $2 }')
        cpustat --sysroot "$name" --dry-run --format json "${presets[@]}" >out
        holds out '(map(.cpu) | unique) as $cpus | all(.mode == "all") and
            (group_by(.set) | length == '${#presets[@]}' and all(map(.cpu) | unique == $cpus))'
    done
}

@test "presets use each family's own encodings" {
    same "$(preset skylake tlb)" '0x1 0xe08 0xe49 0xe85'
    same "$(preset granite-rapids tlb)" '0x1 0xe11 0xe12 0xe13'
    same "$(preset zen5 tlb)" '0x1 0xf045 0xf85'
    same "$(preset neoverse-v2 tlb)" '0x1 0x34 0x35'
    same "$(preset skylake flops)" '0x0 0x18c7 0x20c7 0x3c7 0x4c7'
    same "$(preset unknown-x86 branch)" '0x1 0x4 0x5'
    same "$(preset broadwell-ep cache)" '0x1 0x151 0x412e 0x7f1 0xe424'
    same "$(preset sierra-forest flops)" '0x0 0x3c8'
    same "$(preset clearwater-forest cache)" '0x1 0x10000007f24 0x280 0x40d1 0x412e'
    same "$(preset pantherlake flops)" '0x18c7 0x20c7 0x3c7 0x400000000 0x4c7'
    same "$(preset hygon tlb)" '0x1 0x85 0xf045'
    same "$(preset neoverse-v3 topdown)" '0x0 0x3a 0x3b 0x3d 0x3e 0x3f 0x8162'
    same "$(preset ampereone topdown)" '0x0 0x3a 0x3b 0x3d'
}

# topdown MACHINE CPU: the counters that it opens there, each with its factor. 0x0 is cycles.
topdown() {
    opens '.weight, (.config | sub("0x.00000000$"; "0x0"))' cpustat --sysroot "$1" --cpus "$2" --preset topdown |
        tr ' ' '\n' | sort | xargs
}

@test "top-down takes each kind of E-core at its own width" {
    same "$(topdown alderlake-n 0)" '0x71 0x74 0xc2 5:0x0'
    same "$(topdown alderlake 4)" '0x71 0x74 0xc2 5:0x0'
    same "$(topdown sierra-forest 0)" '0x71 0x72 0x73 0x74 6:0x0'
    same "$(topdown clearwater-forest 0)" '0x19c 0x2a4 0x2c2 0x73 8:0x0'
    same "$(topdown arrowlake-h 4)" '0x19c 0x2a4 0x2c2 0x73 8:0x0'
    same "$(topdown arrowlake-h 8)" '0x71 0x72 0x73 0x74 6:0x0'
}

@test "top-down counts dropped micro-ops on the P-cores of a hybrid" {
    same "$(topdown meteorlake 0)" '0x10ad 0x400 0x8000 0x8100 0x8200 0x8300'
}

@test "before Ice Lake, top-down estimates a thread's slots only with SMT on" {
    same "$(topdown haswell 0)" '0x10e 0x19c 0x2c2 4:0x100030d 4:0x3c'
    same "$(topdown broadwell-ep 0)" '0x0 0x100030d 0x10e 0x13c 0x19c 0x23c 0x2c2'
    same "$(topdown ivybridge 0)" "$(topdown broadwell-ep 0)"
}

@test "an Intel CPU with no file gets top-down from the kernel's events" {
    same "$(topdown unknown-hybrid 0)" '0x400 0x8000 0x8100 0x8200 0x8300'
    same "$(topdown unknown-hybrid 2)" '0x71 0x72 0x73 0x74'
    same "$(topdown goldmont 0)" '0x2ca 0x9c 0xc2 0xe 3:0x3c'
    refuses 1 "'topdown-retiring'" cpustat --sysroot unknown-x86 --dry-run --preset topdown
}

@test "a preset with no figure is an error, though some of its events count" {
    local cause="cannot count 'flops', which needs fp-ops: no equivalent is known on this CPU"
    refuses 1 "$cause" cpustat --sysroot haswell --dry-run --preset flops
    refuses 125 "$cause" cputrack --sysroot haswell --dry-run --preset ipc --preset flops true
    refuses 1 "$cause" cpustat --sysroot haswell --dry-run --preset flops --metric hz=cycles/seconds
    refuses 1 "which needs itlb-l2hit:u" trapstat --sysroot imx8 --dry-run -t
    cpustat --sysroot haswell --doctor --format json >out
    holds out 'any(.check == "preset flops" and .works == "no")'
}

@test "the user's metric is refused where a preset's would be missing" {
    refuses 1 "cannot count 'mine', which needs llc-miss" \
        cpustat --sysroot zen1 --dry-run --preset cache --metric 'mine=llc-miss/instructions'
}

@test "a file of the user's applies only where the kernel has what it needs" {
    local mine=$BATS_TEST_TMPDIR
    printf 'needs = topdown-total-slots event=0x3c\n[events]\nl2-miss = event=0x77\n' >"$mine/a.events"
    same "$(opens .config cpustat --sysroot goldmont --cpus 0 --event-dir "$mine" -c l2-miss)" 0x77
    same "$(opens .config cpustat --sysroot haswell --cpus 0 --event-dir "$mine" -c l2-miss)" 0x7f1
    same "$(opens .config cpustat --sysroot zen3 --cpus 0 --event-dir "$mine" -c l2-miss)" 0x964
    echo 'needs = slots (' >"$mine/a.events"
    refuses 2 'a.events:1: needs takes an alias' cpustat --sysroot zen3 --event-dir "$mine" --dry-run
}

@test "slots leads Intel's top-down metrics" {
    same "$(opens .config cpustat --sysroot sapphire-rapids --cpus 0 --preset topdown)" \
        '0x400 0x8000 0x8100 0x8200 0x8300 0x10ad'
}

@test "trapstat's TLB tables count each mode apart" {
    same "$(opens 'select(.event | startswith("itlb")) | .config, .mode' trapstat --sysroot skylake -c 0 -T)" \
        '0x285:user 0x485:user 0x885:user 0x285:kernel 0x485:kernel 0x885:kernel'
    [[ $(opens '.event, .config' trapstat --sysroot sapphire-rapids -c 0 -t) == *dtlb-walk-cycles:k:0x1001012* ]]
}

@test "busstat opens each Intel server channel once for each socket, and no free-running twin" {
    local name read write
    while read -r name read write; do
        overview "$name" "$(echo uncore_imc_{0,1}:{"$read","$write"}:0 uncore_imc_{0,1}:{"$read","$write"}:4 power:0x2:{0,4})"
    done <<'END'
skylake-sp 0x304 0xc04
icelake-sp 0xf04 0x3004
sapphire-rapids 0xcf05 0xf005
END
}

@test "busstat counts both sub-channels, whatever the kernel names" {
    local name
    for name in granite-rapids granite-rapids-old-kernel; do
        same "$(opens 'select(.device == "dram0") | .config' busstat --sysroot "$name")" '0xcf05 0xcf06 0xf005 0xf006'
    done
}

@test "busstat's overview on Intel clients" {
    local name
    overview skylake 'uncore_imc:0x1:0 uncore_imc:0x2:0'
    for name in tigerlake alderlake alderlake-n meteorlake lunarlake arrowlake-h; do
        overview "$name" "$(echo uncore_imc_free_running_{0,1}:{0x20ff,0x30ff}:0)"
    done
}

@test "busstat's overview on AMD prefers the controllers to the fabric" {
    local name
    for name in zen4 zen5; do
        overview "$name" "$(echo amd_umc_{0,1}:{0x10a,0x20a}:0 amd_umc_{2,3}:{0x10a,0x20a}:4 power:0x2:{0,4})"
    done
    for name in zen2 zen3; do
        overview "$name" "$(echo amd_df:0x{,10000}38{07,47,87,c7}:0 amd_df:0x{,10000}38{07,47,87,c7}:4 power:0x2:{0,4})"
    done
    same "$(opens 'select(.device == "dram4") | .config' busstat --sysroot zen4-no-umc)" \
        '0x10700fe1f 0x10b00fe1f 0x10700ff1f 0x10b00ff1f'
    refuses 2 'use mem_accesses' busstat --sysroot zen2 --dry-run -w dram0,pic0=mem_reads
}

@test "busstat's overview on Arm takes the mesh only where there is no controller" {
    same "$(opens '.pmu, .config2' busstat --sysroot neoverse-n1)" 'arm_dmc620_10008c000:0x290 arm_dmc620_10008c400:0x290'
    overview neoverse-n2 "$(echo ali_drw_{21000,21080}:{0x2,0x1,0x3}:0)"
    overview neoverse-v1 arm_cmn_0:0xd0005:0
    overview neoverse-v2-cmn arm_cmn_0:0xd0200:0
    overview neoverse-v2 'nvidia_scf_pmu_0:0x1a5:0 nvidia_scf_pmu_0:0x1db:0'
    overview kunpeng "$(echo hisi_sccl1_ddrc{0,1}:{0x1,0x0}:0)"
    overview imx8 'imx8_ddr0:0x2a:0 imx8_ddr0:0x2b:0'
}

@test "with no memory controller, busstat opens nothing and dram0 is an error" {
    local name
    for name in no-pmu unknown-x86; do
        overview "$name" ''
        refuses 1 'no memory-controller PMU' busstat --sysroot "$name" --dry-run -r dram0
    done
}
