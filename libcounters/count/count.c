#include "count/count.h"

const char ctr_lacking_kind_reason[] = "one kind of core has no such event";
const char ctr_never_ran_reason[] =
    "never got a counter: other events held them all, and those of whole CPUs (perf stat -a, "
    "cpustat, the NMI watchdog) come before a program's";
const char ctr_offline_reason[] = "the CPU was offline";
static const char impossible[] = "the counter gave an impossible value";

/* 2^62 is a century at 1.4 GHz: only a counter that wrapped or went backwards gets there. */
#define IMPOSSIBLY_LARGE (UINT64_C(1) << 62)
/* In nanoseconds; less than one turn of the kernel's multiplexing. */
#define LONGEST_READ_SKEW UINT64_C(500000)

uint32_t ctr_share(double part, double whole)
{
    double millionths = part / whole * CTR_WHOLE + 0.5;

    if (millionths < 1)
        return 1;
    return millionths < CTR_WHOLE ? (uint32_t)millionths : CTR_WHOLE;
}

/*
 * The fastest hardware counter, energy in 2^-32 J, gains 4,300 a nanosecond at a kilowatt. One that
 * gains over 2^15 has slipped by its own width, as a channel with no memory behind it can.
 */
static bool is_possible(const struct ctr_part *part)
{
    const struct ctr_reading *reading = &part->reading;
    uint64_t weighted;

    return !__builtin_mul_overflow(reading->value, part->weight, &weighted) &&
           (weighted | reading->running) < IMPOSSIBLY_LARGE &&
           (!part->pmu || reading->value >> 15 <= reading->running + (1 << 20));
}

static uint64_t longest_run(const struct ctr_part *first, const struct ctr_part *end)
{
    uint64_t longest = 0;

    for (const struct ctr_part *part = first; part < end && part->pmu == first->pmu; part++)
        longest = part->reading.running > longest ? part->reading.running : longest;
    return longest;
}

/* The kinds are read a moment apart, and a task that moves just then leaves that much unseen. */
static uint64_t read_skew(uint64_t enabled)
{
    return enabled / 100 < LONGEST_READ_SKEW ? enabled / 100 : LONGEST_READ_SKEW;
}

/*
 * A task's counter is enabled wherever the task runs, but runs only on its own kind of core. So
 * the kinds' counts and running times add up, and only what is then still short was multiplexed.
 */
struct ctr_count ctr_count_from_parts(const struct ctr_part *parts, size_t count,
                                      bool needs_every_kind)
{
    uint64_t enabled = UINT64_MAX, running = 0, kind_running = 0, raw = 0;
    double evened = 0;
    bool is_even = true;
    size_t kinds = 0;

    /* Nearly every count is one counter that ran throughout. */
    if (count == 1 && parts->weight == 1 && parts->reading.running == parts->reading.enabled &&
        is_possible(parts))
        return ctr_exact(parts->reading.value);
    for (const struct ctr_part *part = parts; part < parts + count; part++) {
        const struct ctr_reading *reading = &part->reading;

        if (part == parts || part->pmu != part[-1].pmu) {
            kind_running = longest_run(part, parts + count);
            /* Only a kind with under a twentieth of the time may be guessed from the others. */
            if (part->on_kind > kind_running &&
                (kind_running || part->on_kind > reading->enabled / 20))
                kind_running = part->on_kind;
            running += kind_running;
            kinds++;
        }
        if (!is_possible(part))
            return ctr_missing(impossible);
        if (!part->weight && kind_running && needs_every_kind)
            return ctr_missing(ctr_lacking_kind_reason);
        enabled = reading->enabled < enabled ? reading->enabled : enabled;
        if (!part->weight)
            continue;
        if (!reading->running && kind_running)
            return ctr_missing(ctr_never_ran_reason);
        raw += reading->value * part->weight;
        /* Parts in different groups are read a moment apart, so their times never quite agree. */
        bool ran_throughout =
            reading->running >= reading->enabled || reading->running == kind_running;
        is_even &= ran_throughout;
        evened += (double)(reading->value * part->weight) *
                  (ran_throughout ? 1 : (double)kind_running / (double)reading->running);
    }
    if (is_even && running + (kinds > 1 ? read_skew(enabled) : 0) >= enabled)
        return ctr_exact(raw);
    if (!running)
        return ctr_missing(ctr_never_ran_reason);

    double scaled = running < enabled ? evened * (double)enabled / (double)running : evened;
    if (scaled >= (double)IMPOSSIBLY_LARGE)
        return ctr_missing(impossible);
    return (struct ctr_count){
        .value = (uint64_t)(scaled + 0.5),
        .raw = raw,
        .coverage = raw ? ctr_share((double)raw, (double)scaled)
                        : ctr_share((double)running, (double)enabled),
        .quality = CTR_ESTIMATED,
    };
}

void ctr_count_add(struct ctr_count *sum, const struct ctr_count *count)
{
    if (count->quality == CTR_UNUSED)
        return;
    if (count->missing_parts) {
        sum->missing_parts += count->missing_parts;
        sum->reason = sum->reason ? sum->reason : count->reason;
    }
    if (count->quality == CTR_MISSING) {
        sum->quality = sum->quality == CTR_UNUSED ? CTR_MISSING : sum->quality;
        return;
    }
    sum->value += count->value;
    sum->raw += count->raw;
    if (count->quality == CTR_EXACT && sum->quality != CTR_ESTIMATED) {
        sum->quality = CTR_EXACT;
        return;
    }
    if (sum->value)
        sum->coverage = ctr_share((double)sum->raw, (double)sum->value);
    else if (count->quality == CTR_ESTIMATED &&
             (sum->quality != CTR_ESTIMATED || count->coverage < sum->coverage))
        sum->coverage = count->coverage;
    sum->quality = CTR_ESTIMATED;
}
