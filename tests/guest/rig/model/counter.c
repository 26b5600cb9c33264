/* Counting, which is alike for both vendors. */
#include "model.h"

#define ENABLE_METRICS BIT(48)

bool access_register(struct access *access, uint64_t *value)
{
    if (access->is_write)
        *value = access->value;
    access->value = *value;
    return true;
}

bool access_counter(struct access *access, struct counter *counter)
{
    access->value &= COUNTER_MASK;
    return access_register(access, &counter->value);
}

uint64_t event_of(uint64_t select)
{
    return select & ~(SELECT_USER | SELECT_KERNEL | SELECT_INTERRUPT | SELECT_ENABLE);
}

void program_counter(struct cpu *cpu, struct counter *counter, uint64_t select, uint64_t config1)
{
    uint64_t rate = select & SELECT_ENABLE ? core_rate(cpu, event_of(select), config1) : 0;

    counter->config = event_of(select);
    counter->interrupts = select & SELECT_INTERRUPT;
    counter->is_on[USER] = select & SELECT_ENABLE && select & SELECT_USER;
    counter->is_on[KERNEL] = select & SELECT_ENABLE && select & SELECT_KERNEL;
    counter->rates[USER] = counter->is_on[USER] ? rate : 0;
    counter->rates[KERNEL] = counter->is_on[KERNEL] ? rate : 0;
    if (cpu->pose.user_percent == TRUE_MODES)
        return;
    if (counter->config != CLOCK_EVENT) {
        uint64_t user = (uint64_t)cpu->pose.user_percent;

        rate = (counter->rates[USER] * user + counter->rates[KERNEL] * (100 - user)) / 100;
    }
    counter->rates[USER] = counter->rates[KERNEL] = rate;
}

uint64_t gain(struct counter *counter, uint64_t rate, int64_t ns)
{
    unsigned __int128 billionths = (unsigned __int128)rate * (uint64_t)ns + counter->billionths;
    uint64_t amount = (uint64_t)(billionths / BILLION);

    counter->billionths = (uint64_t)billionths - amount * BILLION;
    return amount;
}

static int global_bit(size_t index)
{
    return (int)(index < GENERAL_LIMIT ? index : index - GENERAL_LIMIT + FIRST_FIXED_BIT);
}

static bool is_precise(const struct cpu *cpu, size_t index)
{
    return cpu->pebs_enabled & BIT(global_bit(index));
}

static void add(struct cpu *cpu, size_t index, uint64_t amount)
{
    struct counter *counter = &cpu->counters[index];

    for (counter->value += amount; counter->value > COUNTER_MASK;) {
        counter->value -= COUNTER_MASK + 1;
        if (is_precise(cpu, index)) {
            counter->value += take_precise_sample(cpu, global_bit(index));
        } else {
            cpu->global_status |= BIT(global_bit(index));
            cpu->has_new_overflow |= counter->interrupts;
        }
    }
}

void count_time(struct cpu *cpu, int64_t ns)
{
    for (size_t i = 0; i < LENGTH(cpu->counters); i++) {
        struct counter *counter = &cpu->counters[i];

        if (!counter->rates[cpu->mode])
            continue;

        uint64_t amount = gain(counter, counter->rates[cpu->mode], ns);
        add(cpu, i, amount);
        if (i == GENERAL_LIMIT + SLOTS_COUNTER && cpu->global_control & ENABLE_METRICS)
            for (int share = 0; share < SHARES; share++)
                cpu->metric_slots[share] += (double)amount * cpu->pose.split[share] / 100;
    }
}

void count_caused(struct cpu *cpu, uint64_t amount)
{
    for (size_t i = 0; i < GENERAL_LIMIT; i++)
        if (cpu->counters[i].is_on[cpu->mode] && cpu->counters[i].config == CAUSED_EVENT)
            add(cpu, i, amount);
}

int64_t next_overflow(const struct cpu *cpu)
{
    int64_t first = INT64_MAX;

    for (size_t i = 0; i < LENGTH(cpu->counters); i++) {
        const struct counter *counter = &cpu->counters[i];
        uint64_t rate = counter->rates[cpu->mode];

        if (!rate || !(counter->interrupts || is_precise(cpu, i)))
            continue;

        /* Rounded up, so that the counter has wrapped by then. */
        double ns = (double)(COUNTER_MASK + 1 - counter->value) * BILLION / (double)rate + 1;
        if (ns < (double)(first - cpu->time))
            first = cpu->time + (int64_t)ns;
    }
    return first;
}
