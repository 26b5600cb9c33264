/*
 * A thread reading its own hardware counters with no system call, through the page that the kernel
 * keeps for each. Only a counter that is on the PMU now and has never been multiplexed is read this
 * way: it is then exact whatever the times, which would cost more to work out than the count.
 */
#pragma once

#include "count/counters.h"
#include "count/witness.h"

typedef const volatile struct perf_event_mmap_page *ctr_page;

#if defined(__x86_64__)
static inline uint64_t ctr_read_register(uint32_t number)
{
    return __builtin_ia32_rdpmc((int)number);
}
#elif defined(__aarch64__)
/* The register's number is part of the instruction, so this jumps into a table of them. */
static inline uint64_t ctr_read_register(uint32_t number)
{
    uint64_t value;

    __asm__ volatile(
        "adr %0, 1f\n"
        "add %0, %0, %w1, uxtw #3\n"
        "br %0\n"
        "1:\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "mrs %0, pmevcntr\\n\\()_el0\n"
        "b 2f\n"
        ".endr\n"
        "mrs %0, pmccntr_el0\n"
        "b 2f\n"
        "mrs %0, s3_3_c9_c4_0\n" /* pmicntr_el0, which older assemblers lack */
        "2:"
        : "=&r"(value)
        : "r"(number));
    return value;
}
#endif

/* False if it takes a system call just now. Only the counted thread may call it. */
static inline bool ctr_page_read(ctr_page page, uint64_t *value)
{
#if defined(__x86_64__) || defined(__aarch64__)
    uint32_t sequence;

    do {
        sequence = page->lock;

        uint32_t index = page->index;
        unsigned spare_bits = (unsigned)-page->pmc_width % 64;
        if (!index || page->time_enabled != page->time_running)
            return false;
        *value = (uint64_t)page->offset +
                 (uint64_t)((int64_t)(ctr_read_register(index - 1) << spare_bits) >> spare_bits);
    } while (page->lock != sequence);
    return true;
#else
    return false;
#endif
}

/* Asks for such reads, where a PMU wants that said in the encoding. False if forbidden. */
bool ctr_set_allow_rdpmc(struct ctr_machine *machine, struct ctr_set *set);
/* For each part, its page or NULL. The array has room for them. */
void ctr_pages_map(const struct ctr_counters *counters, ctr_page *pages);
void ctr_pages_unmap(const struct ctr_counters *counters, ctr_page *pages);
/* ctr_counters_read, with a system call only for the groups that need one. The other groups keep
 * their old times. It is no cancellation point. */
bool ctr_counters_read_rdpmc(struct ctr_counters *counters, const ctr_page *pages,
                             struct ctr_witness *witness);
