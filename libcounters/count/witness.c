#include "count/witness.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "machine/access.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define JITTER (2 * CTR_MICROSECOND)
#define COARSEST_CLOCK (11 * CTR_MILLISECOND) /* perf's may be the jiffies */

const char ctr_switched_reason[] = "the program switched its counters with "
                                   "PR_TASK_PERF_EVENTS_DISABLE or _ENABLE; open them again";

static int open_dummy(bool is_enabled)
{
    struct perf_event_attr attr = {CTR_DUMMY_EVENT, .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
                                   .disabled = !is_enabled};

    return ctr_perf_open(&attr, 0, -1, -1, 0);
}

static uint64_t enabled_time(int fd)
{
    uint64_t reading[2];

    return ctr_read_uncancelled(fd, reading, sizeof reading) == sizeof reading ? reading[1] : 0;
}

bool ctr_witness_open(struct ctr_witness *witness, bool is_needed)
{
    static const uint32_t still;

    *witness = (struct ctr_witness){.seqlock = &still, .at_rest = 1, .off = -1};
    if (!is_needed)
        return true;
    if ((witness->on = open_dummy(true)) < 0)
        return false;
    witness->tid = gettid();
    if ((witness->off = open_dummy(false)) < 0)
        return false;

    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, witness->off, 0);
    if (page != MAP_FAILED) {
        witness->page = page;
        witness->seqlock = &page->lock;
        witness->at_rest = page->lock;
        close(witness->off);
        witness->off = -1;
    }
    return true;
}

void ctr_witness_close(struct ctr_witness *witness, bool is_child)
{
    if (!witness->tid)
        return;
    if (witness->page && !is_child)
        munmap(witness->page, (size_t)sysconf(_SC_PAGESIZE));
    if (witness->off >= 0)
        close(witness->off);
    close(witness->on);
    witness->tid = 0;
}

/* Whether an event has stayed enabled, and its thread on a CPU, since the lag was taken. */
static bool has_steady_lag(int64_t *lag, uint64_t enabled)
{
    int64_t now = ctr_now() - (int64_t)enabled;

    if (llabs(now - *lag) <= JITTER)
        return true; /* the old lag stays, so that small steps add up */
    *lag = now;
    return false;
}

/* An enabled event's time goes on while its thread runs, as it does between two reads. */
void ctr_witness_look(struct ctr_witness *witness)
{
    if (!witness->tid || witness->has_seen)
        return;

    uint64_t first = enabled_time(witness->on);
    if (has_steady_lag(&witness->lag, first) || witness->tid != gettid())
        return;
    for (int64_t deadline = ctr_now() + COARSEST_CLOCK; ctr_now() < deadline;)
        if (enabled_time(witness->on) != first)
            return;
    witness->has_seen = enabled_time(witness->on) == first;
}

void ctr_witness_follow(struct ctr_witness *witness, uint64_t enabled)
{
    if (!has_steady_lag(&witness->counter_lag, enabled))
        ctr_witness_look(witness);
}

bool ctr_witness_has_seen(struct ctr_witness *witness)
{
    if (witness->tid &&
        (witness->page ? !ctr_witness_is_at_rest(witness) : enabled_time(witness->off) > 0))
        witness->has_seen = true;
    return witness->has_seen;
}
