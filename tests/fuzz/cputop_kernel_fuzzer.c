/*
 * The kernel's records, from rings to a profile. Every record must come out whole and in order,
 * and the stacks must add up to the samples.
 *
 * The input is a byte of options, then records: a type, two bytes of misc, a ring, a length in
 * words, and the words. Only what the kernel could not get wrong is put right.
 */
#include "cputop/collector.h"
#include "cputop/cputop.h"
#include "input.h"

#include <stdlib.h>

struct request request;

enum {
    RINGS = 5,
    RING_SIZE = 16 << 10,
    PREFIX_SIZE = 5,
    SMALLEST_RECORD = sizeof(struct perf_event_header) + sizeof(uint64_t) + sizeof(struct origin),
    NO_SUCH_PID = 1 << 30 /* so that no real process is read */
};

static union {
    struct perf_event_header header;
    uint64_t words[SMALLEST_RECORD / sizeof(uint64_t) + UINT8_MAX];
    int32_t halves[2 * (SMALLEST_RECORD / sizeof(uint64_t) + UINT8_MAX)];
} made;

static uint64_t written, visited;

static void make_up_ids(int32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = NO_SUCH_PID | (ids[i] & 3);
}

static void write_record(struct ctr_ring *ring)
{
    uint64_t *time = &made.words[record_time_offset(&made.header) / sizeof(uint64_t)];

    if (ring->page->data_head - ring->tail + made.header.size > RING_SIZE)
        return;
    if (made.header.type == PERF_RECORD_SAMPLE) {
        struct origin *origin = (void *)&made.words[2];

        make_up_ids(&made.halves[4], 2);
        origin->cpu %= RINGS;
    } else {
        make_up_ids(&made.halves[2], made.header.type == PERF_RECORD_FORK ? 4 : 2);
    }
    *time = ++written;
    for (size_t i = 0; i < made.header.size; i++)
        ring->data[ring->page->data_head++ % RING_SIZE] = ((const char *)&made)[i];
}

/* A copy of its exact size lets the sanitizer see a read past the end. */
static void visit(void *collector, const struct perf_event_header *record)
{
    struct perf_event_header *copy = memcpy(malloc(record->size), record, record->size);

    /* The shorter ones are the reader's own, for a ring that was full. */
    if (copy->size >= SMALLEST_RECORD &&
        ((const uint64_t *)copy)[record_time_offset(copy) / sizeof(uint64_t)] != ++visited)
        abort();
    collector_take(collector, copy);
    free(copy);
}

static struct rings make_rings(struct ctr_pool *pool, uint64_t start)
{
    struct rings rings = {.size = RING_SIZE,
                          .waiting = CTR_NEW(pool, struct ring *, RINGS),
                          .unwrapped = CTR_NEW(pool, char, sizeof made)};

    while (rings.all.count < RINGS) {
        struct perf_event_mmap_page *page = CTR_NEW(pool, struct perf_event_mmap_page, 1);

        page->data_head = start;
        CTR_APPEND(pool, rings.all) =
            (struct ring){.buffer = {page, CTR_NEW(pool, char, RING_SIZE), RING_SIZE, start}};
    }
    return rings;
}

static void fill_rings(struct rings *rings, const uint8_t *next, const uint8_t *end)
{
    while (end - next >= PREFIX_SIZE) {
        const uint8_t *prefix = next;
        size_t size = SMALLEST_RECORD + prefix[4] * sizeof(uint64_t),
               body = size - sizeof made.header;

        next += PREFIX_SIZE;
        body = body < (size_t)(end - next) ? body : (size_t)(end - next);
        memset(&made, 0, sizeof made);
        made.header = (struct perf_event_header){
            prefix[0] % 16, (uint16_t)(prefix[1] | prefix[2] << 8), (uint16_t)size};
        memcpy(&made.words[1], next, body);
        next += body;
        write_record(&rings->all.items[prefix[3] % RINGS].buffer);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Reading the kernel's symbols for each input would take all the time. */
    static struct sym_cache *cache;

    if (!size)
        return 0;

    struct ctr_machine *machine = fuzz_catalog().machine;
    struct rings rings = make_rings(&machine->pool, RING_SIZE - sizeof(uint64_t) * (bytes[0] >> 3));
    struct collector collector;
    uint64_t samples = 0;

    cache = cache ? cache : sym_cache_new();
    collector_init(&collector, machine, cache);
    collector.layout = (struct sample_layout){bytes[0] & 1, bytes[0] & 2};
    collector.may_see_duplicates = bytes[0] & 4;
    collector.follows_tasks = collector.keeps_addresses = true;
    written = visited = 0;
    fill_rings(&rings, bytes + 1, bytes + size);
    rings_drain(&rings, visit, &collector);
    for (uint32_t i = 0; i < collector.profile.stacks.count; i++)
        samples += stack_at(&collector.profile, i)->samples;
    if (visited != written || samples != collector.profile.samples)
        abort();
    collector_free(&collector);
    ctr_machine_free(machine);
    return 0;
}
