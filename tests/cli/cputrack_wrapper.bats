#!/usr/bin/env bats
# shellcheck disable=SC1083,SC2016,SC2154 # braces are steps, $ is for jq or sh, and bats sets variables
# The command runs as it would alone, and its fate is reported.

load ../lib/cputrack

@test "the status is the command's, 128 plus its signal, or 126 or 127" {
    touch plain
    ulimit -c 0
    for flags in -e -f; do
        run -0 cputrack "$flags" -c cs true
        run -42 cputrack "$flags" -c cs work exit 42
        run -139 cputrack "$flags" -c cs work kill 11
        run -133 cputrack "$flags" -c cs work kill 5
        run -126 cputrack "$flags" -c cs ./plain
        run -127 cputrack "$flags" -c cs ./absent
        [[ $output == *'cannot run ./absent'* && $output != *exit* ]]
        run -42 env --ignore-signal=CHLD cputrack "$flags" -c cs work exit 42
    done
}

@test "the command gets the environment, limits, signals, affinity and descriptors that it would alone" {
    local prepare=(env --ignore-signal=HUP --ignore-signal=CHLD --block-signal=USR2
        prlimit --nofile=300: nice taskset -c "$(status_of $$ Cpus_allowed_list | grep -o '[0-9]*$')")
    local probe
    for probe in env 'cat /proc/self/limits' 'ls /proc/self/fd' nice 'grep ^policy /proc/self/sched' \
        'grep -E ^(Sig[BIC]|ShdPnd|Cpus_allowed|Umask|NoNewPrivs|NSpgid) /proc/self/status'; do
        # shellcheck disable=SC2086
        "${prepare[@]}" $probe >alone 7</dev/null <&- || true
        [[ -s alone || $probe == *policy* ]]
        for flags in -e -f; do
            # shellcheck disable=SC2086
            "${prepare[@]}" cputrack "$flags" -o out --record run -c cs $probe >tracked 7</dev/null <&- || true
            diff alone tracked
        done
    done
}

@test "SIGTERM and SIGHUP are passed on, and totals are printed" {
    for flags in -e -f; do
        for signal in 15 1; do
            rm -f begun
            start_monitor "$flags" -c page-faults work faults 500 touch begun await go
            eventually test -e begun
            kill -"$signal" "$monitor"
            ends_with $((128 + signal)) "$monitor"
            counted 'total.counts["page-faults"] >= 500'
        done
    done
}

@test "a stopped and resumed monitor or command loses nothing" {
    for flags in -e -f; do
        rm -f go
        start_monitor "$flags" -c "$CALLS" work await go serial 5 { calls 10 }
        target=$(head -n 2 out | jq -s '.[1].pid')
        kill -STOP "$target"
        eventually is_in_state "$target" Tt
        kill -STOP "$monitor"
        touch go
        kill -CONT "$target"
        sleep 0.05
        kill -CONT "$monitor"
        wait "$monitor"
        counted '(total | calls) == 50'
    done
}

@test "the command survives a killed monitor" {
    for flags in -e -f; do
        rm -f go begun ended
        start_monitor "$flags" -c cs work touch begun until go { serial 1 { signals 2 } naps 1 } touch ended
        eventually test -e begun
        kill -KILL "$monitor"
        ends_with 137 "$monitor"
        touch go
        eventually test -e ended
    done
}

@test "on a terminal the command reads input, stops, resumes and gets one Ctrl-C" {
    open_terminal 200 200 "PATH='$PATH' HISTFILE=/dev/null bash --norc"
    cat >job <<'END'
trap 'echo >>interrupts' INT
echo $$ >pid
read -r line; echo "$line" >line
until test -e go; do sleep 0.02; done
exit 7
END
    local stops=0
    for flags in -e -f '-f -T 0.001 -N 1'; do
        rm -f go pid line interrupts status
        enter "cputrack $flags -o out -c cs bash job"
        eventually test -s pid
        sleep 0.05
        terminal send-keys C-z
        eventually shows Stopped $((++stops))
        eventually is_in_state "$(<pid)" Tt
        enter 'fg; echo $? >status'
        eventually is_in_state "$(<pid)" S
        enter typed
        eventually grep -qs typed line
        terminal send-keys C-c
        eventually test -e interrupts
        touch go
        eventually test -s status
        [[ $(<status) == 7 && $(wc -l <interrupts) == 1 ]]
    done
}

@test "a shell that suspends itself gives the terminal back, and fg resumes it" {
    open_terminal 200 200 "PATH='$PATH' HISTFILE=/dev/null bash --norc"
    local stops=0
    for flags in -e -f; do
        rm -f pid resumed status
        enter "cputrack $flags -o out -c cs bash --norc"
        enter 'echo $$ >pid; suspend; echo $$ >resumed'
        eventually shows Stopped $((++stops))
        enter 'fg; echo $? >status'
        eventually test -s resumed
        cmp pid resumed
        enter 'exit 7'
        eventually test -s status
        [[ $(<status) == 7 ]]
    done
}

@test "a closed pipe fails quietly, and the command is waited for" {
    for flags in -e -f; do
        rm -f go ended
        { cputrack "$flags" -T 0.005 -o - -c cs work await go sleep 50 touch ended 2>errors ||
            { echo $? >status && ls ended >>status; }; } | { head -n 1 && exec <&- && touch go; }
        [[ $(<status) == $'125\nended' && ! -s errors ]]
    done
}

@test "a full disk is reported, and the command is waited for or never started" {
    for flags in -e -f; do
        rm -f ended
        run -125 cputrack "$flags" --format json -o /dev/full -c cs work touch ended
        [[ $output == *'No space left'* && ! -e ended ]]
        run -125 prlimit --fsize=100 cputrack "$flags" -T 0.002 -o out -c cs,faults work sleep 100 serial 3 { calls 1 } touch ended
        [[ $output == *'too large'* && -e ended ]]
    done
}

@test "a debugger works under it" {
    needs_command gdb
    run -0 track -c page-faults gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break main' -ex run -ex continue --args work exit 3
    [[ $output == *'Breakpoint 1, main'* && $output == *'exited with code 03'* ]]
}

@test "LeakSanitizer works under it" {
    echo 'void *malloc(unsigned long); int main(void) { for (int i = 0; i < 9; i++) malloc(7); }' |
        cc -w -fsanitize=address -xc - -o leaky || skip 'needs ASan'
    run ! track -c page-faults ./leaky
    [[ $output == *'detected memory leaks'* ]]
    counted 'total.counts["page-faults"] > 0'
}

@test "-f refuses a command with LeakSanitizer, and names such a child" {
    echo 'int main(void) { return 0; }' | cc -fsanitize=address -x c -o checked - || skip 'no libasan'
    unset ASAN_OPTIONS LSAN_OPTIONS
    run -125 cputrack -f ./checked
    [[ $output == *detect_leaks=0* ]]
    run cputrack -f work exec ./checked
    [[ $output == *'checked has LeakSanitizer'* ]]
    LSAN_OPTIONS=detect_leaks=0 cputrack -f ./checked
}

@test "under -f an ignored signal ends no endless wait, and one that ends a timed wait is told" {
    [[ $(uname -m) == x86_64 ]] || skip 'only x86-64 lets a tracer restart a call'
    cc -x c -o waiter - <<'END'
#include <stdlib.h>
#include <sys/epoll.h>
int main(int argc, char **argv)
{
    struct epoll_event event = {EPOLLIN};
    int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, 0, &event);
    return epoll_wait(fd, &event, 1, atoi(argv[1])) != 1;
}
END
    is_waiting() {
        waiter=$(pgrep -P "$monitor") && [[ $(<"/proc/$waiter/wchan") == *poll* ]]
    }
    mkfifo input
    start sh -c 'exec cputrack -f -o out -c task-clock ./waiter -1 <>input'
    monitor=$!
    eventually is_waiting
    local before
    before=$(status_of "$waiter" voluntary_ctxt_switches)
    kill -WINCH "$waiter"
    has_woken() { [[ $(status_of "$waiter" voluntary_ctxt_switches) != "$before" ]]; }
    eventually has_woken
    echo 1<>input
    wait "$monitor"

    start sh -c 'exec cputrack -f --format json -o out -c task-clock ./waiter 60000 <>input'
    monitor=$!
    eventually is_waiting
    kill -WINCH "$waiter"
    ends_with 1 "$monitor"
    counted 'any(.type == "note" and (.text | test("EINTR")))'
}

@test "a reader that has stalled does not hold up a traced program, and loses nothing" {
    cputrack -f --format json -o - -c page-faults work serial 600 { calls 1 } touch ended |
        { eventually test -e ended && cat >out; }
    counted 'rows("lwp_exit") | length == 601'
}
