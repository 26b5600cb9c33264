#!/usr/bin/env bats
# trapstat's reading of /proc/interrupts and /proc/softirqs, and its table.

load ../lib/monitors

# sums FILE: each CPU's total as CPU=COUNT, without the lines that are not per CPU or are sums.
sums() {
    awk 'NR == FNR { if (match($0, /\[(EXT|I\/O|AIO)\]/)) summary[substr($0, RSTART + 1, 3)]; next }
        FNR == 1 { cpus = split($0, name); next }
        { sub(/:/, " ") }
        $1 in summary || $1 ~ /^(ERR|MIS|Err)$/ || $(cpus + 1) !~ /^[0-9]+$/ { next }
        { for (i = 1; i <= cpus; i++) sum[i] += $(i + 1) }
        END { for (i = 1; i <= cpus; i++) printf "%s=%.0f\n", substr(name[i], 4), sum[i] }' "$1" "$1"
}

# many CPUS: a machine where CPU N has had N + 1 timer interrupts.
many() {
    put root/proc/interrupts "$(seq -f CPU%g 0 $(($1 - 1)) | xargs)" "LOC: $(seq "$1" | xargs) Local timer interrupts"
}

small() {
    put root/proc/interrupts 'CPU0 CPU1' ' 9: 0 0 IO-APIC 9-fasteoi acpi' " 24: ${1-5} 6 PCI-MSI 1-edge eth0" \
        'TLB: 100 2000 TLB shootdowns' 'ERR: 3'
    put root/proc/softirqs 'CPU0 CPU1 CPU2' 'NET_RX: 7 8 0'
}

@test "every capture adds up as awk adds it" {
    needs_data interrupts
    needs_data softirqs
    local file kind
    for file in "$CPC_SHARED"/data/{interrupts,softirqs}/{*,series-sysstat/*}; do
        [[ -f $file ]] || continue
        kind=${file#"$CPC_SHARED/data/"} kind=${kind%%/*}
        rm -rf root
        mkdir -p root/proc
        case $file in
        *.bz2) bzcat "$file" ;;
        *.xz) xzcat "$file" ;;
        *) cat "$file" ;;
        esac >"root/proc/$kind"
        echo "$file"
        trapstat --sysroot root --since-boot --format json |
            jq -r 'select(.type == "tick") | "\(.cpu)=\(.counts | add // 0)"' | diff <(sums "root/proc/$kind") -
    done
}

@test "the captured series, whose CPUs come and go, never gives a wild count" {
    needs_data interrupts/series-sysstat
    local step series=$CPC_SHARED/data/interrupts/series-sysstat
    put root/proc/interrupts "$(<"$series/1")"
    start_ticking trapstat --sysroot root -e timer 0.02
    for step in 2 3 4 5 6 7; do
        put root/proc/interrupts "$(<"$series/$step")"
        settle
    done
    stop
    # A CPU's first count is its baseline, and a step back counts nothing.
    same "$(jq -rs 'map(select(.type == "tick")) | group_by(.cpu)[] | "\(.[0].cpu)=\(map(.counts.timer) | add // 0)"' out)" \
        "$(awk 'FNR == 1 { cpus = split($0, name) }
            $1 == "LOC:" { for (i = 1; i <= cpus; i++) {
                cpu = substr(name[i], 4)
                if (cpu in last && $(i + 1) > last[cpu]) sum[cpu] += $(i + 1) - last[cpu]
                last[cpu] = $(i + 1) } }
            END { for (cpu = 0; cpu in last; cpu++) print cpu "=" sum[cpu] + 0 }' "$series"/[1-7])"
}

@test "the table has Solaris's layout, and leaves out what never fired" {
    small
    trapstat --sysroot root --since-boot >out
    diff - out <<'END'
vct name                |     cpu0     cpu1
------------------------+------------------
  - tlb-shootdown       |      100     2000
 24 irq-24:eth0         |        5        6
  - softirq-net_rx      |        7        8

END
}

@test "-e takes names, devices and IRQ numbers, and shows them even at 0" {
    small
    local name
    for name in 24 0x18 irq-24 eth0 IRQ-24:ETH0; do
        same "$(trapstat --sysroot root --since-boot -P -c 1 -e "$name")" '0 1 24 irq-24:eth0 6'
    done
    same "$(trapstat --sysroot root -P -e 9 -e tlb-shootdown -c 0 0.01 1 | cut -d' ' -f2- | xargs)" \
        '0 - tlb-shootdown 0 0 9 irq-9:acpi 0'
    refuses 2 "unknown trap 'tlb-shootdwn' (nearest: tlb-shootdown" trapstat --sysroot root -e tlb-shootdwn
    refuses 2 "unknown trap 'tlb-shootdwn'" trapstat --sysroot root --since-boot -k tlb-shootdwn
    refuses 2 "unknown trap '25'" trapstat --sysroot root -e 25
    refuses 2 '--since-boot has only the interrupts' trapstat --sysroot root --since-boot -e syscall
}

@test "-l lists each trap with its number" {
    small
    trapstat --sysroot root -l >out
    same "$(head -n 1 out)" '  hex dec | entry name           | description'
    grep -qx '0x018  24 | irq-24:eth0          | PCI-MSI 1-edge eth0' out
    trapstat --sysroot root -l -P | grep -qx '0x018  24 irq-24:eth0          PCI-MSI 1-edge eth0'
}

@test "values are rates; with -a, sums" {
    small
    start_ticking trapstat --sysroot root -e eth0 -c 0 --record saved 0.02
    small 1005
    stop
    holds out 'rows("tick") | all((.rates["irq-24:eth0"] // 0) * .seconds - (.counts["irq-24:eth0"] // 0) | fabs < 0.01)'
    same "$(trapstat -I saved -P | awk '$5 { print $5 }')" "$(jq '.rates["irq-24:eth0"] | select(. > 0) | round' out | head -n 1)"
    same "$(trapstat -I saved -P -a | awk 'END { print $5 }')" 1000
}

@test "each cell wraps at 32 bits, and the sum has 64" {
    put root/proc/interrupts 'CPU0 CPU1 CPU2' 'IPI0:4294967290 0 0 Rescheduling interrupts'
    start_ticking trapstat --sysroot root --by system 0.02
    put root/proc/interrupts 'CPU0 CPU1 CPU2' 'IPI0:4 4000000000 4000000000 Rescheduling interrupts'
    stop
    holds out 'rows("total")[0].counts["ipi-reschedule"] == 8000000010'
}

@test "CPUs and rows come and go, and repeated labels stay apart" {
    put root/proc/interrupts 'CPU0 CPU1 CPU2' '5: 1 1 1 XICS Level old' 'LOC: 10 20 30 Local timer interrupts for timer event device' \
        'LOC: 500 500 500 Local timer interrupts for others'
    start_ticking trapstat --sysroot root 0.02
    put root/proc/interrupts 'CPU0 CPU2' '7: 4 0 XICS Level new' 'LOC: 11 33 Local timer interrupts for timer event device' \
        'LOC: 510 530 Local timer interrupts for others'
    settle
    put root/proc/interrupts 'CPU0 CPU1 CPU2 CPU3' 'LOC: 11 22 33 9000 Local timer interrupts for timer event device' \
        'LOC: 510 520 530 9000 Local timer interrupts for others'
    stop
    holds out 'rows("tick") | group_by(.cpu) | map([(map(.counts.timer), map(.counts["timer#2"]), map(.counts["irq-7:new"])) | add // 0]) ==
        [[1, 10, 4], [2, 20, 0], [3, 30, 0], [0, 0, 0]]'
    holds out 'rows("tick") | any(.cpu == 1 and (.missing.timer // "" | test("offline")))'
}

@test "-C follows a cpuset as it changes" {
    many 4
    put root/sys/fs/cgroup/jobs/cpuset.cpus.effective 1-2
    start_ticking trapstat --sysroot root -C jobs 0.02
    put root/sys/fs/cgroup/jobs/cpuset.cpus.effective 3
    stop
    holds out 'rows("tick") | group_by(.time) | map(map(.cpu)) | first == [1, 2] and last == [3]'
}

@test "-A, -m, -k and -o choose and add up the columns" {
    "$PROJECT/tests/fixtures/machines/unpack" sapphire-rapids root
    many 8
    values() { trapstat --sysroot root --since-boot -P "$@" | awk '{ print $2 "=" $5 }' | xargs; }
    same "$(values -A soc)" '0=10 1=26'
    same "$(values -A cor -c 0-3)" '0=3 1=7'
    same "$(values -A soc -m -c 0,2)" '0=2'
    same "$(values -k timer -o 2)" '7=8 6=7'
    same "$(values --top 1)" '7=8'
}

@test "tables hold six CPUs in a file, and what fits in a terminal" {
    many 14
    same "$(trapstat --sysroot root --since-boot | awk '/^vct/ { print NF - 3 }' | xargs)" '6 6 2'
    open_terminal 107 40 "'$(command -v trapstat)' --sysroot root --since-boot; sleep 30"
    eventually shows ' 14$'
    same "$(awk '/^vct/ { print NF - 3 }' screen | xargs)" '9 5'
}

@test "a file that is absent, empty or something else is an error" {
    mkdir -p root/proc
    refuses 1 'cannot read root/proc/interrupts' trapstat --sysroot root
    : >root/proc/interrupts
    refuses 1 'it is empty' trapstat --sysroot root
    echo hello >root/proc/interrupts
    refuses 1 'must name each CPU once' trapstat --sysroot root
}

@test "--since-boot marks a count that has had time to wrap" {
    put root/proc/interrupts '  CPU0' 'LOC: 50000000 Local timer interrupts' 'NMI: 3 Non-maskable interrupts'
    put root/proc/softirqs '  CPU0' 'TIMER: 5'
    put root/proc/uptime '600.00 1.00'
    run -0 trapstat --sysroot root --since-boot
    [[ $output != *wrapped* ]]
    put root/proc/uptime '9000000.00 1.00'
    run -0 trapstat --sysroot root --since-boot
    [[ $output == *'missing part of timer: '*wrapped* ]]
}
