#!/usr/bin/env bats
# libsensors reads only the real /sys, so these cover /sys/class in a private mount namespace.

load ../lib/monitors

setup() {
    needs_root
    unshare -m true || skip 'needs a mount namespace'
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p class/hwmon class/i2c-adapter
    # shellcheck disable=SC2016
    covered=(unshare -m sh -c 'mount -t tmpfs none /sys/class && cp -r class/. /sys/class && exec "$@"' sh)
}

# chip NUMBER DRIVER FILE=VALUE...
chip() {
    local pair
    put "class/hwmon/hwmon$1/name" "$2"
    for pair in "${@:3}"; do
        put "class/hwmon/hwmon$1/${pair%%=*}" "${pair#*=}"
    done
}

# Puts every CPU on socket 0, since a chip is matched to a socket only if each has one.
one_socket() {
    echo 0 >socket
    # shellcheck disable=SC2016
    covered+=(sh -ec 'for id in /sys/devices/system/cpu/cpu*/topology/physical_package_id; do mount --bind socket "$id"; done
        exec "$@"' sh)
}

@test "busstat lists each chip, and reports its readings in their units" {
    chip 0 board temp1_input=41500 'temp1_label=Inlet air' fan1_input=1200 in0_input=1250 power1_input=35000000
    "${covered[@]}" busstat -l | grep -qw board-virtual-0
    "${covered[@]}" busstat -e board-virtual-0 | grep -qx inlet_air_celsius
    "${covered[@]}" busstat -r board-virtual-0 --format json 0.01 1 >out
    holds out 'rows("tick")[0].metrics == {inlet_air_celsius: 41.5, fan1_rpm: 1200, in0_volts: 1.25, power1_watts: 35}'
    "${covered[@]}" busstat -w board-virtual-0,pic0=fan1_rpm 0.01 1 | grep -Eq 'board-virtual-0 +fan1_rpm +1200'
    refuses 2 'nearest: fan1_rpm' "${covered[@]}" busstat -w board-virtual-0,pic0=fan_rpm
}

@test "a reading that fails is missing" {
    chip 0 board temp1_input=broken temp2_input=30000
    "${covered[@]}" busstat -r board-virtual-0 --format json 0.01 1 >out
    holds out 'rows("tick")[0].metrics == {temp1_celsius: null, temp2_celsius: 30}'
}

@test "cpustat --sensors prefers a core's own sensor, and a sum shows the hottest" {
    one_socket
    local cpu
    cpu=$(own_cpu)
    chip 0 coretemp temp1_input=50000 'temp1_label=Package id 0' temp2_input=71000 \
        "temp2_label=Core $(<"/sys/devices/system/cpu/cpu$cpu/topology/core_id")"
    chip 1 nvme temp1_input=99000
    "${covered[@]}" cpustat --sensors -c cs --format json 0.01 1 >out
    holds out "rows(\"tick\") | any(.cpu == $cpu and .metrics.temp_celsius == 71) and all(.metrics.temp_celsius | IN(50, 71))"
    holds out 'rows("total")[0].metrics.temp_celsius == 71'
}

@test "a socket's power is counted once, and Tdie wins over Tctl" {
    one_socket
    chip 0 zenpower temp1_input=87000 temp1_label=Tctl temp2_input=60000 temp2_label=Tdie power1_input=45000000
    "${covered[@]}" cpustat --sensors -c cs --by system --format json 0.01 1 >out
    holds out 'rows("tick")[0].metrics == {temp_celsius: 60, socket_watts: 45}'
}

@test "with no sensor the column is missing, with the reason" {
    "${covered[@]}" cpustat --sensors -c cs 0.01 1 >out 2>err
    grep -Eq ' total +[0-9]+ +-$' out
    grep -q 'finds no sensor' err
    machine skylake
    refuses 2 'only the live machine' cpustat --sysroot skylake --sensors
}
