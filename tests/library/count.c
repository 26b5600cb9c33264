/*
 * A user of the library, for the tests to run under other users, limits and machines.
 *
 * usage: count SPEC loop N      counts a loop of about N instructions; exactly N on arm64
 *        count SPEC region N    the same as a region, reported as JSON
 *        count SPEC reads N     counts N reads of the counters
 *        count SPEC toggled N   a loop, while prctl has the counters disabled
 *        count SPEC faults N    counts N fresh pages, filled by the kernel
 *        count SPEC cgroup PATH counts a cgroup until standard input ends
 *        count SPEC starved N   opens again and again with no memory to spare
 *        count SPEC events N    in an x86-64 guest, causes events in N rounds, and reads after each
 *        count SPEC bursts N    the same in one region
 *
 * It prints each event's count, quality, coverage and source.
 */
#include <counters.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../guest/rig/model/calls.h"

enum {
    ROOM = 64,
    EVENTS_IN_A_ROUND = 700000001 /* a third of a register's period, and odd */
};

static const char *const qualities[] = {"exact", "estimated", "partial", "missing"};

static void loop(long instructions)
{
    long rounds = instructions / 2;

#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
    while (rounds--)
        __asm__ volatile("");
#endif
}

static void fill_pages(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zeros = open("/dev/zero", O_RDONLY);

    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        if (read(zeros, memory + i * page, 1) != 1)
            err(1, "read");
}

/* The guest's PMU adds them to raw event 0xfe. Now and then this also moves to the next CPU. */
static void cause_events(long round)
{
    cpu_set_t next;

    CPU_ZERO(&next);
    CPU_SET((size_t)(round / 10 % sysconf(_SC_NPROCESSORS_CONF)), &next);
    sched_setaffinity(0, sizeof next, &next);
    loop(1000000); /* or the rate would be impossible */
    call_model(MODEL_CAUSE, EVENTS_IN_A_ROUND);
}

static void cause_rounds(long rounds)
{
    for (long round = 0; round < rounds; round++)
        cause_events(round);
}

static long read_calls(void)
{
    char text[512] = "";
    int fd = open("/proc/thread-self/io", O_RDONLY);
    const char *field = read(fd, text, sizeof text - 1) > 0 ? strstr(text, "syscr:") : NULL;

    if (!field)
        errx(1, "the kernel does not count read calls");
    close(fd);
    return strtol(field + strlen("syscr:"), NULL, 10);
}

/* Twice in each round, so that one read meets a register past zero, and one its interrupt. */
static int read_rounds(struct counters *counters, long rounds)
{
    struct counters_value values[ROOM];

    for (long i = 0; i < 2 * rounds; i++) {
        if (i % 2 == 0)
            cause_events(i / 2);

        long before = read_calls();
        if (counters_read(counters, values, ROOM, NULL) < 0)
            return 1;
        printf("{\"caused\":%ld,\"read_calls\":%ld,\"values\":[", (i / 2 + 1) * EVENTS_IN_A_ROUND,
               read_calls() - before - 1);
        for (size_t j = 0; j < counters_event_count(counters); j++)
            printf("%s{\"count\":%llu,\"quality\":\"%s\",\"coverage\":%f}", j ? "," : "",
                   (unsigned long long)values[j].count, qualities[values[j].quality],
                   values[j].coverage);
        puts("]}");
    }
    counters_close(counters);
    return 0;
}

static int count_region(const struct counters_options *options, int calls, void (*work)(long),
                        long amount)
{
    struct counters_regions *regions = counters_regions_open(options, NULL);

    for (int call = 0; regions && call < calls; call++) {
        counters_region_begin(regions, "loop", NULL);
        work(amount / calls);
        counters_region_end(regions, "loop", NULL);
    }
    return !regions || counters_regions_report(regions, "json", "-", NULL) < 0;
}

/* Memory comes back a little at a time, so each allocation in turn is the one that fails. */
static int starve(const struct counters_options *options)
{
    struct counters_error error;
    static void **taken;
    long failures = 0;

    setrlimit(RLIMIT_DATA, &(struct rlimit){32 << 20, 32 << 20});
    for (void **more; (more = malloc(256)); taken = more)
        *more = taken;
    for (struct counters *counters; taken; failures++) {
        void **next = *taken;

        if ((counters = counters_open(options, &error))) {
            counters_close(counters);
            printf("opened after %ld failures\n", failures);
            return 0;
        }
        free(taken);
        taken = next;
    }
    return 1;
}

int main(int argc, char **argv)
{
    struct counters_value values[ROOM];
    struct counters_error error;

    if (argc != 4)
        errx(2, "usage: count SPEC loop|region|toggled|reads|faults|cgroup|starved|events|bursts "
                "VALUE");

    char job = (char)(strcmp(argv[2], "region") == 0 ? 'g' : *argv[2]);
    struct counters_options options = {.spec = argv[1],
                                       .target = job == 'c' ? COUNTERS_CGROUP : COUNTERS_THREAD,
                                       .cgroup = argv[3]};
    long number = strtol(argv[3], NULL, 10);
    if (job == 'g')
        return count_region(&options, 10, loop, number);
    if (job == 'b')
        return count_region(&options, 1, cause_rounds, number);
    if (job == 's')
        return starve(&options);

    int input_flags = fcntl(STDIN_FILENO, F_GETFD); /* if it is closed, a counter takes its place */
    struct counters *counters = counters_open(&options, &error);
    if (!counters)
        errx(1, "%s", error.message);
    counters_start(counters, NULL);
    counters_read(counters, values, ROOM, NULL);
    counters_reset(counters, NULL);
    if (job == 'e')
        return read_rounds(counters, number);
    if (job == 'l')
        loop(number);
    if (job == 't') {
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
        loop(number);
        prctl(PR_TASK_PERF_EVENTS_ENABLE);
    }
    if (job == 'f')
        fill_pages((size_t)number);
    while (job == 'r' && number--)
        counters_read(counters, values, ROOM, NULL);
    while (job == 'c' && input_flags >= 0 && getchar() != EOF)
        continue;
    if (counters_read(counters, values, ROOM, &error) < 0)
        errx(1, "%s", error.message);
    for (size_t i = 0; i < counters_event_count(counters); i++)
        printf("%llu %s %.3f %s\n", (unsigned long long)values[i].count,
               qualities[values[i].quality], values[i].coverage,
               counters_event(counters, i)->source);
    counters_close(counters);
    return 0;
}
