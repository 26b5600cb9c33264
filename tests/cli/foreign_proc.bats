#!/usr/bin/env bats
# shellcheck disable=SC2016 # $ is for sh and jq
# A /proc that is another PID namespace's, or that hides processes.

load ../lib/common

# Our process 2 is a sleep, and /proc/2 is some other.
in_namespace() {
    needs_root
    unshare -pf true || skip 'cannot make a PID namespace'
    ASAN_OPTIONS=detect_leaks=0 unshare -pf sh -c 'sleep 60 & "$@"; exit' - "$@"
}

@test "no tool takes another namespace's process for its target" {
    in_namespace true
    for command in 'procstat args' 'procstat stack' 'cputrack -N 1 -p' 'cputrack -f -N 1 -p' \
        'trapstat -p' 'cputop -p' 'callstat -p'; do
        # shellcheck disable=SC2086
        run ! in_namespace timeout 20 $command 2
        [[ $output == *'/proc is not that of this PID namespace'* ]]
    done
}

@test "a command is still counted there, with nothing from /proc" {
    in_namespace cputrack -f --summary -c task-clock --format json --output out sh -c '/bin/true; :'
    holds out '(rows("total")[0].counts["task-clock"] > 0) and
        all(.main_thread_wait_seconds == null and (.name // "sh" | test("^(sh|true|cputrack|)$")))'
}

@test "a process that /proc hides is not said to have ended" {
    needs_root
    unshare -mpf --mount-proc true || skip 'cannot make namespaces'
    cp "$CPC_BUILD"/bin/{procstat,cputrack} .
    chmod -R a+rX .
    for level in 1 2; do
        for command in './procstat args' './cputrack -N 1 -p'; do
            ASAN_OPTIONS=detect_leaks=0 run -1 unshare -mpf sh -c 'mount -t proc -o "hidepid=$0" proc /proc
                setpriv --reuid 65534 --regid 65534 --clear-groups $1 1; exit' "$level" "$command"
            [[ $output == *'alive, but /proc hides it'* ]]
        done
    done
}
