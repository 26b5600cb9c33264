#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
# cpustat on the kernel's own events. Other programs count too, so known answers are lower bounds.

load ../lib/monitors

@test "the header and rows have Solaris's widths" {
    needs_root
    local cpu row
    cpu=$(own_cpu)
    cpustat --cpus "$cpu" -c pic0=cs,pic1=page-faults 0.01 1 >out
    same "$(sed 's/ *$//; q' out)" '   time cpu event      pic0      pic1'
    same "$(tail -n +2 out | sed 's/ *$//')" \
        "$(awk 'NR > 1 { printf "%7.3f %3d %5s %9d %9d\n", $1, $2, $3, $4, $5 }' out)"
    row=$(awk 'NR == 2 { print $4, $5 }' out)
    same "$(awk 'NR > 1 { print $2, $3, $4, $5 }' out)" "$cpu tick $row"$'\n'"1 total $row"
}

@test "-n drops the header, -t adds a column, and -T stamps each tick row" {
    needs_root
    cpustat -n -c cs 0.01 1 | awk '$3 != "tick" && $3 != "total" { exit 1 }'
    cpustat -t -c cs 0.01 1 | grep -Eq '^ +time cpu event +tsc +pic0'
    cpustat -n -T u -c cs 0.01 1 >out
    awk -v now="$(date +%s)" '$3 == "tick" && !(last <= now && last > now - 60) { exit 1 } { last = $0 }' out
    cpustat -n -T d -c cs 0.01 1 >out
    date -d "$(head -n 1 out)"
}

@test "a workload's faults land on its CPU, in the mode that took them" {
    needs_root
    local cpu
    cpu=$(own_cpu)
    start_ticking cpustat -c page-faults,page-faults:u,page-faults:k --metric 'twice=2 * page-faults' 0.02
    taskset -c "$cpu" work faults 6000 kernel-faults 4000
    stop
    holds out "rows(\"tick\") | map(select(.cpu == $cpu).counts) |
        (map(.[\"page-faults:u\"]) | add >= 6000) and (map(.[\"page-faults:k\"]) | add >= 4000)"
    holds out '(rows("tick") | map(.counts["page-faults"]) | add) as $sum |
        rows("total") | length == 1 and .[0].counts["page-faults"] == $sum and .[0].metrics.twice == 2 * $sum'
}

@test "--cgroup counts only that cgroup" {
    needs_root
    local parent
    parent=$(findmnt -nt cgroup -O perf_event -o TARGET | grep . || findmnt -nt cgroup2 -o TARGET | grep .) ||
        skip 'no cgroups'
    cgroup=$(mktemp -d "${parent%%$'\n'*}/cpctools.XXXXXX") || skip 'cannot make a cgroup'
    at_exit rmdir "$cgroup"
    start_ticking cpustat --cgroup "$cgroup" -c page-faults 0.02
    work faults 20000
    sh -c 'echo $$ >"$0/cgroup.procs" && exec work faults 5000' "$cgroup"
    stop
    holds out 'rows("total")[0].counts["page-faults"] | between(5000; 5500)'
}

@test "sets take turns and are named in comments; --multiplex counts them at once" {
    needs_root
    start_ticking cpustat --cpus "$(own_cpu)" -c cs -c page-faults,sys --record saved 0.02
    stop
    holds out 'rows("tick") | map(.set) | . == [range(length) % 2]'
    cpustat -n -I saved >text
    grep -Eq ' tick +[0-9]+  # cs$' text
    grep -Eq ' total +[0-9]+  # page-faults,sys' text
    cpustat --cpus "$(own_cpu)" -c cs -c page-faults --multiplex --format json 0.01 1 >out
    holds out 'rows("tick") | map(.set) == [0, 1]'
}

@test "-p rests between cycles, and count is then cycles" {
    needs_root
    cpustat --cpus "$(own_cpu)" -c cs -c page-faults -p 0.6 --format json 0.1 2 >out
    holds out 'rows("tick") | length <= 4 and .[-1].time >= 0.8 and (map(.seconds) | add) < .[-1].time'
}

@test "Ctrl-C and SIGTERM still give totals and a whole last line" {
    needs_root
    local signal
    for signal in INT TERM; do
        start_ticking cpustat -c cs 0.02
        stop "$signal"
        holds out '(rows("tick") | map(.counts.cs) | add) == rows("total")[0].counts.cs and .[-1].type == "end"'
    done
}

@test "a stopped monitor drops its ticks, and loses no count or time" {
    needs_root
    start_ticking cpustat --cpus "$(own_cpu)" -c cpu-clock 0.02
    kill -STOP "$monitor"
    sleep 0.4
    kill -CONT "$monitor"
    stop
    holds out 'rows("tick") | max_by(.seconds) | .seconds > 0.35 and (.counts["cpu-clock"] / 1e9 / .seconds | between(0.9; 1.1))'
    holds out 'rows("tick") | length < .[-1].time / 0.02 - 10'
}

@test "the interval in which the machine was suspended is missing" {
    needs_root
    # Once ./woken exists, the clock that runs through a suspend is a minute ahead.
    cc -shared -fPIC -o suspend.so -x c - <<'END'
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time)
{
    long result = syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += clock == CLOCK_BOOTTIME && access("woken", F_OK) == 0 ? 60 : 0;
    return result;
}
END
    LD_PRELOAD=$PWD/suspend.so ASAN_OPTIONS=verify_asan_link_order=0 start_ticking cpustat --cpus "$(own_cpu)" -c cpu-clock 0.02
    touch woken
    settle
    stop
    holds out 'rows("tick") | map(if .counts["cpu-clock"] > 0 then "+" else .missing["cpu-clock"] end) |
        add | test("^[+]+the machine was suspended[+]+$")'
}

@test "no monitor writes to /proc or /sys" {
    needs_command strace
    for words in 'cpustat 0.01 1' 'busstat 0.01 1' 'trapstat 0.01 1' 'cputrack true'; do
        # shellcheck disable=SC2086
        ASAN_OPTIONS=detect_leaks=0 strace -fy -A -o calls -e trace=%file $words
    done
    grep -q '"/sys/.*O_RDONLY' calls
    run ! grep -E '/(proc|sys)/.*O_(WRONLY|RDWR)' calls
}

@test "-s starts a soaker for each CPU" {
    needs_root
    start_ticking cpustat -s --cpus "$(own_cpu)" -c cs,sys,nouser 0.02
    same "$(ps -Lo cls= -p "$monitor" | grep -c IDL)" 1
    stop
}

@test "counting a CPU needs neither running on it nor a high descriptor limit" {
    needs_root
    (ulimit -Sn 12 && taskset -c "$(own_cpu)" cpustat --cpus "$(</sys/devices/system/cpu/online)" \
        -c cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs --format json 0.01 1) >out
    holds out "rows(\"tick\") | length == $(getconf _NPROCESSORS_ONLN) and all(.counts[\"cs#12\"] != null)"
    refuses 1 descriptor prlimit --nofile=12:12 setpriv --bounding-set -sys_resource cpustat -c cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs 0.01 1
}

@test "a monitor's command does not inherit its raised descriptor limit" {
    needs_root
    same "$(prlimit --nofile=300: trapstat --system-wide -e page-fault --output out sh -c 'ulimit -Sn')" 300
}

@test "with no options it shows what the machine allows" {
    needs_root
    cpustat 0.01 1 >out
    grep -Eq '^ +time cpu event .*(ipc|context-switches)' out
}

@test "an ordinary user gets CPU time, or the cause and the fix" {
    needs_nobody cpustat
    "${nobody[@]}" cpustat 0.05 1 >out 2>err
    grep -q 'user_pct system_pct' out
    grep -q 'from /proc/stat.*perf_event_paranoid' err
    refuses 1 'kernel.perf_event_paranoid is' "${nobody[@]}" cpustat -c cs 0.01 1
    refuses 1 '[errno ' "${nobody[@]}" cpustat -D -c cs 0.01 1
}

@test "CPU time is divided as mpstat divides it" {
    needs_nobody cpustat
    unshare -m true || skip 'cannot make a mount namespace'
    echo 'cpu0 100 100 100 100 100 100 100 100 50 50' >stat
    : >out
    # shellcheck disable=SC2016
    unshare -m sh -c 'mount --bind stat /proc/stat && exec "$@"' - "${nobody[@]}" cpustat --cpus 0 --format json 0.02 >out 3>&- &
    monitor=$!
    eventually grep -q '"tick"' out
    echo 'cpu0 115 106 107 116 140 102 106 108 54 51' 1<>stat
    stop
    holds out 'rows("total")[0].metrics | map_values(round) == {user_pct: 11, system_pct: 7, irq_pct: 2,
        idle_pct: 16, steal_pct: 8, iowait_pct: 40, nice_pct: 5, softirq_pct: 6, guest_pct: 4, gnice_pct: 1}'
}

@test "bad usage gets one message and status 2" {
    local words arguments
    while IFS='|' read -r words arguments; do
        read -ra arguments <<<"$arguments"
        refuses 2 "$words" cpustat "${arguments[@]}"
    done <<'END'
bad interval '0'|0
bad interval '1,5'|1,5
bad interval 'nan'|nan
bad count '0'|1 0
unexpected argument '3'|1 2 3
-T takes u|-T x
bad period|-p 0
bad -A 'x'|-A x
bad number of bins|-A 0
use --output|-o out.txt
cannot be added up by 'x'|--by x
is not online|--cpus 8000
bad CPU list|--cpus 3-1
unknown preset 'x'; choose from |--preset x
NAME=FORMULA|--metric x
put blanks round the minus|--metric x=cs-faults
ends where it needs|--metric x=(
unknown format|--format x
--sysroot needs a directory|--sysroot nope
unknown option '--bogus'|--bogus
-c needs a value|-c
END
}

@test "a wrong sort column or cgroup is refused" {
    needs_root
    refuses 2 "no column 'bogus' to sort by; choose from cs" cpustat -c cs -k bogus
    refuses 2 "no cgroup '/etc'" cpustat -c cs --cgroup /etc
}
