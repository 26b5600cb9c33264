#!/usr/bin/env bats
# --watch, in a real terminal.

load ../lib/common

# type_in_terminal COLUMNS LINES COMMAND
type_in_terminal() {
    open_terminal "$1" "$2" 'PS1="$ " bash --norc'
    enter "clear; echo before; $3"
}

# large CPUS: a machine whose /proc/stat moves on while CPU 77 is the busy one.
large() {
    mkdir -p large/proc large/sys/devices/system/cpu
    echo "0-$(($1 - 1))" >large/sys/devices/system/cpu/online
    cat >advance <<END
for time in \$(seq 1000); do
    awk -v t=\$time 'BEGIN { for (c = 0; c < $1; c++) print "cpu" c, t * (c == 77 ? 100 : 10), 0, 0, t * (c == 77 ? 0 : 90) }' >next
    mv next large/proc/stat
    sleep 0.02
done
END
}

@test "--watch redraws in place, and leaves the terminal as it was with the totals" {
    type_in_terminal 100 20 'cpustat --watch 0.05'
    eventually shows '^cpustat, 0.[5-9] s|^cpustat, [1-9]'
    [ "$(grep -c 'time cpu event' screen)" -eq 1 ]
    run ! grep -q before screen
    terminal send-keys C-c
    eventually shows ' total '
    grep -q '^before' screen
    [ "$(terminal display -p '#{alternate_on} #{cursor_flag} #{wrap_flag}')" = '0 1 1' ]
}

@test "--watch gives the terminal back on Ctrl-Z, and takes it again" {
    type_in_terminal 100 20 'trapstat --watch 0.05'
    eventually shows '^trapstat, '
    terminal send-keys C-z
    eventually shows Stopped
    [ "$(terminal display -p '#{alternate_on}')" = 0 ]
    terminal send-keys fg Enter
    eventually shows '^trapstat, '
    [ "$(terminal display -p '#{alternate_on}')" = 1 ]
}

@test "hundreds of CPUs become a heat map, which follows the terminal's size and NO_COLOR" {
    large 384
    type_in_terminal 80 24 'sh advance & sleep 0.3; NO_COLOR=1 cpustat --sysroot large --watch 0.2'
    eventually shows 'user_pct: highest 100 on cpu77'
    grep -q '^cpu0 .*@' screen
    terminal capture-pane -pe >coloured
    run ! grep -q $'\e\\[[0-9;]*48;' coloured
    terminal resize-window -x 150 -y 100
    eventually shows '^cpu64 +:{26}@@:{100}$'
    terminal resize-window -x 40 -y 8
    eventually shows '^cpu0 +::::@:{19}$'
}

@test "the heat map is in colour by default" {
    large 384
    type_in_terminal 80 24 'sh advance & sleep 0.3; env -u NO_COLOR cpustat --sysroot large --watch 0.2'
    eventually shows 'user_pct: highest 100 on cpu77'
    terminal capture-pane -pe | grep -q $'\e\\[48;5;226m'
}

@test "a narrow terminal loses whole columns, never part of a number" {
    needs_root
    type_in_terminal 41 10 'cpustat --watch -c cpu-clock,cpu-clock,cpu-clock 0.2'
    eventually shows ' tick '
    grep -Eq '^ +[0-9.]+ +0  tick +[0-9]{8,} +[0-9]{8,} >$' screen
}

@test "--watch needs a terminal" {
    run -2 cpustat --watch 0.01 1
    [[ $output == *'needs a terminal'* ]]
}

@test "--watch leaves the last tick where the text has no totals" {
    type_in_terminal 100 60 'trapstat --watch --since-boot --by system -e softirq-timer; echo "status $?"'
    eventually shows '^status 0'
    grep -q '^vct name' screen
}
