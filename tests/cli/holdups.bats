#!/usr/bin/env bats
# A monitor that is stopped or preempted among a tick's readings still gives the right rates.

load ../lib/monitors

# Now and then a reading or a switch comes 100 ms late. LOC interrupts once a microsecond.
setup_file() {
    cc -shared -fPIC -o "$BATS_FILE_TMPDIR/holdup.so" -x c - <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static void hold(void)
{
    static unsigned calls;
    if (++calls % 29 == 0)
        usleep(100000);
}
int ioctl(int fd, unsigned long request, void *argument)
{
    hold();
    return syscall(SYS_ioctl, fd, request, argument);
}
long syscall(long number, ...)
{
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall"), a[6];
    va_list values;
    va_start(values, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(values, long);
    if (number == SYS_read && a[2] > 512 && a[2] < 1024) /* a group of counters */
        hold();
    return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
    struct timespec now;
    char start[64] = "";
    syscall(SYS_pread64, fd, start, sizeof start - 1, 0);
    if (!strstr(start, " CPU0"))
        return syscall(SYS_pread64, fd, to, size, offset);
    hold();
    clock_gettime(CLOCK_MONOTONIC, &now);
    return offset ? 0 : sprintf(to, "CPU0\nLOC: %u\n", (unsigned)(now.tv_sec * 1000000 + now.tv_nsec / 1000));
}
END
}

held() {
    LD_PRELOAD=$BATS_FILE_TMPDIR/holdup.so ASAN_OPTIONS=verify_asan_link_order=0 "$1" --format json --output out "${@:2}"
    holds out 'rows("tick") | any(.seconds > 0.09)'
}

@test "cpustat: each group of a row covers the row's time, in rotation too" {
    needs_root
    local steady='rows("tick") | map(select(.seconds > 0.005) | .counts["cpu-clock"] / 1e9 / .seconds) | min > 0.5 and max < 2'
    local two_groups
    two_groups=$(printf 'software/config=2,config1=%d/,' {1..64})cpu-clock
    held cpustat --cpus "$(own_cpu)" -c "$two_groups" 0.01 100
    holds out "$steady"
    held cpustat --cpus "$(own_cpu)" -c "$two_groups" -c cpu-clock 0.01 220
    holds out "$steady"
}

@test "trapstat: interrupts cover the row's time" {
    held trapstat --cpus 0 0.01 60
    holds out 'rows("tick") | map(select(.seconds > 0.005) | .rates.loc) | min > 0.5e6 and max < 2e6'
}

@test "cputrack: a thread never runs for longer than its tick" {
    for flag in --names -v; do
        held cputrack "$flag" -T 0.01 -c task-clock work spin 700
        holds out 'rows("tick") | all(.counts["task-clock"] / 1e9 < .seconds + 0.03)'
    done
}
