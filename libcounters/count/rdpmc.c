#include "count/rdpmc.h"

#include "count/starvation.h"

#include <sys/mman.h>
#include <unistd.h>

/*
 * A count that grows by 2^35 while its times stand still is taken for a faulty counter's. So one
 * read in each stride, which is some seconds of cycles, asks the kernel and brings new times.
 */
#define UNTIMED_STRIDE (UINT64_C(1) << 34)

bool ctr_set_allow_rdpmc(struct ctr_machine *machine, struct ctr_set *set)
{
    struct ctr_error without_field;

    /* arm64's pages claim the ability even when this forbids it. */
    if (!ctr_machine_number(machine, 1, "/proc/sys/kernel/perf_user_access"))
        return false;

    CTR_EACH (event, set->events)
        CTR_EACH (encoding, event->encodings)
            if (ctr_is_on(encoding, CTR_PMU_CORE))
                ctr_pmu_place(machine, encoding->pmu, "rdpmc", 1, encoding->config, &without_field);
    return true;
}

/* Top-down metrics share a register, and hold fractions that only the kernel turns into counts. */
static bool is_plain_hardware(const ctr_group *group)
{
    CTR_EACH (member, *group)
        if (!ctr_is_on(&member->encoding, CTR_PMU_CORE) || member->encoding.needs_slots)
            return false;
    return true;
}

void ctr_pages_map(const struct ctr_counters *counters, ctr_page *pages)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);

    CTR_EACH (group, counters->groups) {
        for (size_t i = 0; i < group->members.count && is_plain_hardware(&group->members); i++) {
            struct perf_event_mmap_page *page =
                mmap(NULL, size, PROT_READ, MAP_SHARED, group->fds[i], 0);

            if (page != MAP_FAILED && page->cap_user_rdpmc)
                pages[group->members.items[i].part] = page;
            else if (page != MAP_FAILED)
                munmap(page, size);
        }
    }
}

void ctr_pages_unmap(const struct ctr_counters *counters, ctr_page *pages)
{
    for (size_t i = 0; i < counters->plan->parts.count; i++)
        if (pages[i])
            munmap((void *)pages[i], (size_t)sysconf(_SC_PAGESIZE));
}

static bool read_pages(struct ctr_counters *counters, const ctr_group *group, const ctr_page *pages)
{
    CTR_EACH (member, *group) {
        uint64_t value;

        if (member->part == CTR_HELPER || !pages[member->part] ||
            !ctr_page_read(pages[member->part], &value) ||
            value / UNTIMED_STRIDE != counters->latest[member->part].value / UNTIMED_STRIDE)
            return false;
        counters->latest[member->part].value = value;
    }
    return true;
}

static bool is_any_on_pmu(const struct ctr_counters *counters, const ctr_page *pages)
{
    for (size_t i = 0; i < counters->plan->parts.count; i++)
        if (pages[i] && pages[i]->index)
            return true;
    return false;
}

/* Reads this group and the later ones, once a page cannot give a count. */
static bool read_rest(struct ctr_counters *counters, struct ctr_open_group *first,
                      const ctr_page *pages, struct ctr_witness *witness)
{
    const struct ctr_member *member = first->members.items;

    for (struct ctr_open_group *group = first;
         group < counters->groups.items + counters->groups.count; group++)
        if ((group == first || !read_pages(counters, &group->members, pages)) &&
            !ctr_counters_read_group(counters, group))
            return false;
    while (member->part == CTR_HELPER)
        member++;
    if (witness && counters->is_enabled && !is_any_on_pmu(counters, pages))
        ctr_witness_follow(witness, counters->latest[member->part].enabled);
    if (counters->has_waited)
        ctr_split_starved(counters);
    return true;
}

bool ctr_counters_read_rdpmc(struct ctr_counters *counters, const ctr_page *pages,
                             struct ctr_witness *witness)
{
    CTR_EACH (group, counters->groups)
        if (!read_pages(counters, &group->members, pages))
            return read_rest(counters, group, pages, witness);
    return true;
}
