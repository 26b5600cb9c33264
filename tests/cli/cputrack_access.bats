#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# An ordinary user, set-id programs and seccomp: a true count or none, never a false zero.

load ../lib/cputrack

# The ids belong to nobody, so the copy grants nothing.
make_set_id() {
    ! findmnt -no OPTIONS -T . | grep -q nosuid || skip 'the file system is nosuid'
    install -o 65533 -g 65533 -m 6755 "$CPC_BUILD/tests/work" setid
}

# attach_to_own STEP...: counts the faults of the user's own workload, until it creates ./ended.
attach_to_own() {
    start "${as[@]}" work touch begun await go "$@"
    local own=$!
    eventually test -e begun
    start_monitor -c page-faults -p "$own"
    touch go
    eventually test -e ended
    kill "$monitor"
    wait "$monitor"
}

@test "an ordinary user gets the kernel's faults and the switches" {
    become_ordinary
    for flags in -e -f; do
        "${as[@]}" cputrack "$flags" --format json -o out -T 0.005 -c page-faults,context-switches \
            work threads 2 { kernel-faults 2000 naps 25 } fork 1 { faults 1000 }
        counted 'total | .missing == null and .partial == null and (.counts["page-faults"] | between(5000; 5400)) and
            .counts["context-switches"] >= 40'
    done
}

@test "an ordinary user's counts are partial if nobody waited for a child" {
    local orphan='(work faults 5000 touch ended &); work await ended'
    become_ordinary
    for interval in 0 0.005; do
        rm -f ended
        "${as[@]}" cputrack --format json -o out -T "$interval" -c page-faults,context-switches sh -c "$orphan"
        counted 'total | (.counts["page-faults"] | between(5000; 5800)) and
            ([.partial[] | select(test("nobody waited"))] | length == 2)'
    done
    rm ended
    attach_to_own exec sh -c "$orphan await end"
    touch end
    counted 'total | .counts["page-faults"] > 5000 and (.partial["page-faults"] | test("nobody waited"))'
}

@test "an ordinary user is refused what would read 0" {
    become_ordinary
    [[ $(</proc/sys/kernel/perf_event_paranoid) -ge 2 ]] || skip 'ordinary users may count the kernel here'
    run -125 "${as[@]}" cputrack -c "$CALLS" work touch ran
    [[ $output == *root* && ! -e ran ]]
    "${as[@]}" cputrack --format json -o out --preset os work naps 5
    counted 'total.counts | .["cpu-migrations"] == null and .["context-switches"] != 0'
}

@test "an ordinary user attaches to their own process, and not to another's" {
    become_ordinary
    attach_to_own kernel-faults 2000 touch ended await end
    counted 'total.counts["page-faults"] | between(2000; 2100)'

    start_work 'await go'
    for flags in -e -f; do
        run -1 "${as[@]}" cputrack "$flags" -T 0.01 -N 1 -c task-clock -p "$target"
        [[ $output == *"another user's"* ]]
    done
}

@test "a set-id command keeps its ids, and its counts are missing" {
    make_set_id
    run -0 track -c "page-faults,$CALLS" ./setid faults 1000 calls 5 exec id -u
    [[ $output == *65533* ]]
    counted 'total | [.counts[]] == [null, null] and (.missing["page-faults"] | test("set-id"))'
}

@test "a set-id exec late in a run gives no false zeros, attached or launched" {
    make_set_id
    start_work 'await go spin 400 exec ./setid spin 550'
    start_monitor -c task-clock -p "$target"
    touch go
    wait "$monitor"
    counted 'total.counts["task-clock"] == null and rows("tick")[-1].counts["task-clock"] == null'
    track -T 0.02 -c task-clock work spin 400 exec ./setid spin 550
    counted 'total.counts["task-clock"] == null and rows("tick")[-1].counts["task-clock"] == null'
}

@test "an ordinary user is told of the briefest set-id exec" {
    become_ordinary
    make_set_id
    "${as[@]}" cputrack --format json -o out -c page-faults:u work spin 100 exec ./setid faults 1
    counted 'total.missing["page-faults:u"] | test("set-id")'
}

@test "a busy set-id child makes the total partial" {
    make_set_id
    track -c page-faults work fork 1 { exec ./setid faults 1000 spin 100 }
    counted 'total | tostring | test("set-id")'
}

@test "with -f root counts a set-id program" {
    make_set_id
    track -f -c "$CALLS" work calls 1 fork 1 { calls 10 exec ./setid calls 100 }
    counted '(total | calls) == 111'
}

@test "many short children are not mistaken for set-id programs" {
    track -c page-faults work faults 1 fork 300 { exit 0 } serial 300 { calls 1 }
    counted 'all(.[1:][]; tostring | test("set-id") | not)'
}

@test "under seccomp rusage stands in, and what it lacks is refused with the true cause" {
    for errno in 1 38; do
        without perf "$errno" cputrack --format json -o out -c page-faults work faults 1000
        counted '.[0].sets[0].events[0].source == "rusage" and (total.counts["page-faults"] | between(1000; 1300))'
        run -125 without perf "$errno" cputrack -c cpu-migrations work touch ran
        [[ $output == *seccomp* && $output != *paranoid* && ! -e ran ]]
    done
    without perf 1 cputrack -f --format json -o out -c page-faults work serial 2 { faults 1000 }
    counted 'rows("lwp_exit")[:2] | all(.counts["page-faults"] | between(1000; 1020))'
}

@test "only -f and -v need ptrace" {
    export ASAN_OPTIONS=detect_leaks=0 # which needs it too
    without ptrace 1 cputrack -c page-faults true
    run -125 without ptrace 1 cputrack -f -c page-faults work touch ran
    [[ $output == *seccomp* && ! -e ran ]]
}

@test "a driver that insists on leaving out virtual machines still counts" {
    cc -shared -fPIC -o host-only.so -x c - <<'END'
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
long syscall(long number, struct perf_event_attr *attr, long b, long c, long d, long e, long f)
{
    long (*real)(long, ...) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "syscall");
    if (number == SYS_perf_event_open && attr->config == PERF_COUNT_SW_TASK_CLOCK && !attr->exclude_guest)
        return errno = EOPNOTSUPP, -1;
    return real(number, attr, b, c, d, e, f);
}
END
    LD_PRELOAD=$PWD/host-only.so ASAN_OPTIONS=verify_asan_link_order=0 track -c task-clock work spin 20
    counted 'total.counts["task-clock"] > 19e6 and (.[0].sets[0].events[0].source == "perf")'
}

@test "rusage is partial while the smallest child runs on, even where perf is refused" {
    without perf 1 cputrack --format json -o out -c page-faults sh -c 'work await go 3>&- &'
    counted 'total.partial["page-faults"] | test("nobody waited")'
}

@test "counts that are shown are not called missing beside one that is" {
    run -0 without perf 1 cputrack -c page-faults,major-faults sh -c 'work await go 3>&- >&- 2>&- &'
    [[ $output == *'missing part of page-faults, major-faults: '* ]]
}

# counts_unannounced KIND: as root, as an ordinary user, and with no perf events at all.
counts_unannounced() {
    unannounced "$1" || skip "$1 is not allowed here"
    become_ordinary
    cp "$CPC_BUILD"/tests/{unannounced,without} .
    for how in env "${as[*]}" 'without perf 1'; do
        for step in '' fork; do
            rm -f out
            # shellcheck disable=SC2086
            $how cputrack -f --format json -o out -c page-faults,task-clock unannounced "$1" $step
            counted 'total | .partial == null and (.counts["page-faults"] | between(2000; 2400))'
            counted '(rows("exit") | map(.counts["page-faults"]) | add) == total.counts["page-faults"]'
        done
    done
}

@test "-f counts io_uring's workers once" {
    counts_unannounced io_uring
}

@test "-f counts the switches of an untraced thread that takes little time" {
    become_ordinary
    cp "$CPC_BUILD"/tests/{unannounced,without} .
    for script in 'exec unannounced naps' 'unannounced naps; true' 'unannounced naps fork; true'; do
        without perf 1 cputrack -f --format json -o out -c cs sh -c "$script"
        counted 'total.partial == null and
            (rows("exit") | map(.counts.cs) | add) == total.counts.cs and
            (total.counts.cs - (rows("lwp_exit") | map(.counts.cs) | add) | between(35; 70))'
    done
}

@test "-f counts an untraced child once" {
    counts_unannounced child
}

@test "-f refuses a set-id command that would lose its ids, and names such a child" {
    become_ordinary
    make_set_id
    [[ $(status_of $$ NoNewPrivs) == 0 ]] || skip 'set-id programs gain nothing here'
    run -125 "${as[@]}" cputrack -f ./setid touch ran
    [[ $output == *set-id* && ! -e ran ]]
    run -0 "${as[@]}" cputrack -f work exec ./setid calls 1
    [[ $output == *'setid is set-id, and ran without its privileges'* ]]
}
