#!/usr/bin/env bats
# We share the PMU: no rival's counter is harmed, and ours count on what is left.

load common

setup_file() {
    boot_for_file rivals --machine milan --cpus 2
}

# A filter: the row has all the figures that the preset has with no rival.
as_alone() {
    echo "(.metrics as \$got | $(jq -c 'select(.type == "exit").metrics' undisturbed.json) |
        to_entries | length == 4 and all(.value as \$n | \$got[.key] | near(\$n; \$n / 4)))"
}

@test "no probe evicts another program's pinned counters" {
    for cpu in 0 1; do
        says victim$cpu.csv '^[1-9][0-9]*,,r11,[0-9]+,100.00'
        says victim$cpu.csv '^[1-9][0-9]*,,r12,[0-9]+,100.00'
    done
    each total beside_pinned "$(as_alone)"
    ended traps_beside_pinned 0
    ended doctor_beside_pinned 0
}

@test "with no rival the preset is exact" {
    each exit undisturbed '.estimated == null and .missing == null'
}

@test "a command counts beside a rival that was there first" {
    each exit earlier "$(as_alone) and .estimated != null"
}

@test "regions with brief calls count beside it" {
    each total earlier_regions "$(as_alone) and .estimated != null and .partial == null"
}

@test "a group is split when a rival comes later, in children that have inherited it too" {
    whole later "rows(\"tick\") | .[-4:] | every($(as_alone) and .estimated != null)"
    each exit later "$(as_alone) and .estimated != null"
}

@test "with -f, so are the groups of running threads and of those born later" {
    whole later_threads "rows(\"exit\") | map(select(.name == \"pose\")) | length == 2 and every($(as_alone))"
}

@test "so are a handle's and a region's" {
    whole later_handle "map(.quality) as \$qualities | \$qualities[0] == 0 and \$qualities[2] == 1 and (last | $(as_alone))"
    whole later_regions "rows(\"total\") | length == 3 and every($(as_alone))"
}

@test "when no counter is left, the cause is named" {
    each exit full 'missing("instructions"; "whole CPUs .* come before a program")'
    says full_doctor.out '0 general counters free: other programs hold them all'
}

@test "cputop says when it had no counter, and only then" {
    says full_sampled.err '0 samples .* no counter for 100% of the time'
    says undisturbed_sampled.err '[1-9][0-9]* samples .* 0 lost'
    run ! grep 'no counter' undisturbed_sampled.err
}
