#!/usr/bin/env bats
# Adding up and sorting CPUs, on synthetic and captured machines.

load ../lib/monitors

# busy ROOT FACTOR: CPU N has spent FACTOR * (N + 1) clock ticks in user mode.
busy() {
    mkdir -p "$1/proc"
    awk -v factor="$2" 'BEGIN { print "cpu  0 0 0 0"
        for (cpu = 0; cpu < 256; cpu++) print "cpu" cpu, factor * (cpu + 1), 0, 0, 0, 0, 0, 0, 0 }' >stat.new
    mv stat.new "$1/proc/stat"
}

# record ROOT: saves a run in which CPU N is busy for 10 * (N + 1) ms of one tick.
record() {
    busy "$1" 0
    start_ticking cpustat --sysroot "$1" --record saved 0.02
    busy "$1" 1
    stop
}

# view FIELD OPTION...: each row of that tick as FIELD=user-ms.
view() {
    cpustat --replay saved --format json "${@:2}" |
        jq -rs "map(select(.type == \"tick\" and .counts[\"user-ms\"] > 0) | \"\(.$1)=\(.counts[\"user-ms\"])\") | join(\" \")"
}

# groups WHAT: each as ID=CPUS.
groups() {
    cpustat --sysroot root --by "$1" --format json 0.001 1 2>/dev/null |
        jq -rs "map(select(.type == \"tick\") | \"\(.$1)=\(.members)\") | join(\" \")"
}

# has_shape ARCHIVE CPUS CORES SOCKETS NODES
has_shape() {
    rm -rf root
    captured "topology/$1"
    busy root 1
    same "$(groups cpu | wc -w) $(groups core | wc -w)" "$2 $3"
    same "$(groups socket)" "$4"
    same "$(groups node)" "$5"
}

@test "rows add up by core, socket, node and system, and sort" {
    machine sapphire-rapids
    record sapphire-rapids
    same "$(view core --by core)" '0=30 1=70 2=110 3=150'
    same "$(view core -A cor)" '0=30 1=70 2=110 3=150'
    same "$(view socket -A soc)" '0=100 1=260'
    same "$(view node --by node)" '0=100 1=260'
    same "$(view members --by system)" '8=360'
    same "$(view socket -A soc --cpus 1,6-7)" '0=20 1=150'
    same "$(view cpu -k user-ms -o 3)" '7=80 6=70 5=60'
    same "$(view bin -k user-ms -A 2)" '0=260 1=100'
    same "$(view socket -A soc -m)" '0=25 1=65'
}

@test "rows add up by kind of core" {
    machine arrowlake-h
    record arrowlake-h
    same "$(view kind --by kind | xargs -n 1 | sort | xargs)" 'cpu_atom=260 cpu_core=100 cpu_lowpower=190'
}

@test "gaps in the online list are skipped, and a CPU that leaves is missing, not 0" {
    machine sapphire-rapids
    put sapphire-rapids/sys/devices/system/cpu/online 0,2,5
    busy sapphire-rapids 0
    start_ticking cpustat --sysroot sapphire-rapids 0.02
    sed -i /^cpu2/d sapphire-rapids/proc/stat
    stop
    holds out 'rows("tick") | (map(.cpu) | unique == [0, 2, 5]) and
        (.[-3:] | map(.counts["user-ms"]) == [0, null, 0] and (.[1].missing["user-ms"] | test("offline")))'
    refuses 2 'CPU 1 is not online; choose from 0,2,5' cpustat --sysroot sapphire-rapids --cpus 1
}

@test "captured x86 servers: offline CPUs, sparse nodes, several dies to a socket" {
    has_shape hwloc-16em64t-4s2c2t-offlines.tar.bz2 12 7 '0=4 1=2 2=2 3=4' 0=12
    has_shape hwloc-48amd64-4pa2n6c-sparse.tar.bz2 48 48 "$(echo {0..3}=12)" "$(echo {0,1,2,33,34,45,72,73}=6)"
    has_shape lscpu-x86_64-epyc_7451.tar.gz 96 48 '0=48 1=48' "$(echo {0..7}=12)"
}

@test "captured Arm, POWER and SPARC machines" {
    has_shape hwloc-128arm-2pa2n8cluster4co.tar.bz2 128 128 '36=64 8442=64' "$(echo {0..3}=32)"
    has_shape lscpu-arm-A510-A710-A715-X3.tar.gz 8 8 '0=3 1=4 2=1' 0=8
    has_shape hwloc-256ppc-8n8s4t.tar.bz2 256 64 0=256 "$(echo {0,1,4,5,8,9,12,13}=32)"
    has_shape lscpu-sparc64.tar.gz 6 6 0=6 0=6
}

@test "captured hybrid clients, whose core ids have gaps" {
    has_shape 'hwloc-20em64t-hybrid-1p6c2t+2ca4co1t.tar.bz2' 20 14 0=20 0=20
    same "$(groups core)" "$(echo {0..5}=2 {6..13}=1)"
    has_shape nri-hybrid-sample1.tar.xz 16 12 0=16 0=16
    # The capture kept only each PMU's list of CPUs.
    mkdir -p root/sys/bus/event_source/devices
    cp -r root/sys/devices/cpu_{core,atom} root/sys/bus/event_source/devices
    echo 4 >root/sys/bus/event_source/devices/cpu_core/type
    echo 10 >root/sys/bus/event_source/devices/cpu_atom/type
    same "$(groups kind | xargs -n 1 | sort | xargs)" 'cpu_atom=8 cpu_core=8'
}
