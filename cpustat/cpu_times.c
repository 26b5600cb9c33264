#include "cpustat/cpu_times.h"

#include "base/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum column {
    USER,
    SYSTEM,
    INTERRUPT,
    IDLE,
    STEAL,
    IOWAIT,
    NICE,
    SOFTIRQ,
    GUEST,
    GUEST_NICE,
    COLUMNS
};

static const char *const names[COLUMNS] = {"user",   "system", "irq",     "idle",  "steal",
                                           "iowait", "nice",   "softirq", "guest", "gnice"};
static const enum column column_of_field[COLUMNS] = {USER,      NICE,    SYSTEM, IDLE,  IOWAIT,
                                                     INTERRUPT, SOFTIRQ, STEAL,  GUEST, GUEST_NICE};

struct cpu {
    uint64_t last[COLUMNS], delta[COLUMNS];
    unsigned read;
    bool has_delta;
};

struct ctr_cpu_times {
    struct ctr_session *session;
    CTR_LIST(struct cpu) cpus; /* by number */
    unsigned reads;
};

struct ctr_cpu_times *ctr_cpu_times_new(struct ctr_session *session)
{
    struct ctr_cpu_times *times = CTR_NEW(&session->pool, struct ctr_cpu_times, 1);
    struct ctr_set *set = ctr_build_empty(&session->builder, "CPU time");
    struct ctr_pool *pool = &session->pool;

    times->session = session;
    CTR_APPEND(pool, session->run.sets) = set;
    for (size_t i = 0; i < COLUMNS; i++)
        CTR_APPEND(pool, set->events) =
            (struct ctr_event){.key = ctr_pool_printf(pool, "%s-ms", names[i]),
                               .mode = CTR_BOTH_MODES,
                               .source = CTR_FROM_PROC,
                               .column = -1,
                               .is_hidden = true};
    for (size_t i = 0; i < COLUMNS; i++) {
        const char *formula =
            ctr_pool_printf(pool,
                            "100 * %s-ms / (user-ms + system-ms + irq-ms + idle-ms + steal-ms + "
                            "iowait-ms + nice-ms + softirq-ms + guest-ms + gnice-ms)",
                            names[i]);

        if (!ctr_build_derived(&session->builder, set, ctr_pool_printf(pool, "%s_pct", names[i]),
                               formula, false))
            return NULL;
    }
    return times;
}

static void take_line(struct ctr_cpu_times *times, const char *digits, bool is_retake)
{
    uint64_t now[COLUMNS] = {0}, milliseconds_per_tick = 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    char *rest;
    unsigned long number = strtoul(digits, &rest, 10);

    if (number >= CTR_CPU_LIMIT)
        return;
    if (number >= times->cpus.count)
        CTR_RESERVE(&times->session->pool, times->cpus.items, times->cpus.count = number + 1);
    for (size_t i = 0; i < CTR_LENGTH(column_of_field); i++)
        now[column_of_field[i]] += strtoull(rest, &rest, 10) * milliseconds_per_tick;

    struct cpu *cpu = &times->cpus.items[number];
    cpu->has_delta = cpu->read && cpu->read + 1 == times->reads && (cpu->has_delta || !is_retake);
    cpu->read = times->reads;
    /* The kernel counts a guest's time as user or nice time too. */
    now[USER] -= MIN(now[USER], now[GUEST]);
    now[NICE] -= MIN(now[NICE], now[GUEST_NICE]);
    /* It can also move time that it has shown as iowait to idle, which is no new idle time. */
    if (cpu->has_delta && now[IOWAIT] < cpu->last[IOWAIT])
        now[IDLE] -= MIN(now[IDLE], cpu->last[IOWAIT] - now[IOWAIT]);
    for (size_t i = 0; i < COLUMNS; i++) {
        uint64_t step = now[i] > cpu->last[i] ? now[i] - cpu->last[i] : 0;

        cpu->delta[i] = is_retake ? cpu->delta[i] + step : step;
        cpu->last[i] = cpu->has_delta ? cpu->last[i] + step : now[i];
    }
}

bool ctr_cpu_times_read(struct ctr_cpu_times *times, bool is_retake)
{
    struct ctr_session *session = times->session;
    char *lines = ctr_machine_read(session->machine, "/proc/stat");

    if (!lines)
        return ctr_fail(
            &session->error, errno, "cannot read %s/proc/stat: %s%s", session->machine->root,
            strerror(errno),
            *session->machine->root ? "; add --dry-run to see what would be counted there" : "");
    times->reads++;
    for (const char *line, *digits;
         (line = strsep(&lines, "\n")) && (digits = ctr_after(line, "cpu"));)
        if (isdigit((unsigned char)*digits))
            take_line(times, digits, is_retake);
    return true;
}

void ctr_cpu_times_fill(const struct ctr_cpu_times *times, int number, struct ctr_row *row)
{
    const struct cpu *cpu = (size_t)number < times->cpus.count ? &times->cpus.items[number] : NULL;

    for (size_t i = 0; i < COLUMNS; i++)
        row->counts[i] = cpu && cpu->read == times->reads && cpu->has_delta
                             ? ctr_exact(cpu->delta[i])
                             : ctr_missing(ctr_offline_reason);
}
