/* What the programs that tests run have in common. */
#pragma once

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static inline void create_file(const char *path)
{
    close(open(path, O_WRONLY | O_CREAT, 0644));
}

static inline void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static inline double thread_cpu_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Uses that much CPU time, with `turns` of an empty loop between readings of the clock. */
static inline void spin_for(double ms, int turns)
{
    for (double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)
        for (int i = 0; i < turns; i++)
            __asm__ volatile("");
}
