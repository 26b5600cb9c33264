/*
 * smaps says how much of a mapping is in transparent huge pages, but not where. PAGEMAP_SCAN says
 * where. Without it, a huge page can only be an aligned block whose pages are all present, in
 * consecutive frames. If there are just as many such blocks as smaps counts, they are the ones.
 *
 * Memory that was only read is the shared page of zeros, and no page of this process's. Without
 * PAGEMAP_SCAN that looks like a page shared since a fork, and again smaps's count must decide.
 */
#include "pages.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct pm_scan_arg and struct page_region, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, capacity, page_limit;
    uint64_t inverted, required, any_of, returned;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)

enum {
    SCAN_FILE = 1 << 2,
    SCAN_PRESENT = 1 << 3,
    SCAN_SWAPPED = 1 << 4,
    SCAN_ZERO_PAGE = 1 << 5,
    SCAN_HUGE = 1 << 6,
    BATCH = 512
};

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)
#define ENTRY_FRAME ((UINT64_C(1) << 55) - 1) /* 0 without CAP_SYS_ADMIN */

bool pages_prepare(struct page_reader *reader, struct target *target, bool with_nodes)
{
    uint64_t base = (uint64_t)sysconf(_SC_PAGESIZE);

    *reader = (struct page_reader){
        .target = target,
        .with_nodes = with_nodes,
        .base_size = base,
        .huge_size = base * (base / sizeof(uint64_t)), /* what one page of entries maps */
    };
    return target->pagemap_fd >= 0 ||
           target_explain(target, "read the pages of", -target->pagemap_fd);
}

static uint64_t covered_end(const struct page_reader *reader)
{
    return reader->runs.count ? reader->runs.items[reader->runs.count - 1].end
                              : reader->mapping->start;
}

/* Makes the runs reach the end with pages of this kind. */
static void extend(struct page_reader *reader, uint64_t end, uint64_t page_size, int node,
                   uint64_t categories)
{
    page_runs *runs = &reader->runs;
    uint64_t start = covered_end(reader), bytes = end - start;

    if (end <= start)
        return;
    if (!runs->count || runs->items[runs->count - 1].page_size != page_size ||
        runs->items[runs->count - 1].node != node)
        CTR_APPEND(&reader->target->pool, *runs) = (struct page_run){start, end, page_size, node};

    struct page_run *run = &runs->items[runs->count - 1];
    run->end = end;
    run->sizes.swapped += categories & SCAN_SWAPPED ? bytes : 0;
    if (!page_size)
        return;
    run->sizes.resident += bytes;
    run->sizes.anonymous += categories & SCAN_FILE ? 0 : bytes;
    run->sizes.locked += reader->mapping->is_locked ? bytes : 0;
    run->sizes.huge += page_size > reader->base_size && page_size != PAGE_SIZE_UNKNOWN ? bytes : 0;
}

/* move_pages moves nothing when it is given no nodes, and says where each page is. */
static bool extend_by_node(struct page_reader *reader, struct scan_region region,
                           uint64_t page_size)
{
    uint64_t step = page_size == PAGE_SIZE_UNKNOWN ? reader->base_size : page_size;

    for (uint64_t address = region.start; address < region.end;) {
        uint64_t pages[BATCH];
        int nodes[BATCH] = {0}; /* a kernel without NUMA has only node 0 */
        size_t count = 0;

        for (; count < BATCH && address < region.end; address += step)
            pages[count++] = address;
        if (syscall(SYS_move_pages, reader->target->living_tid, count, pages, NULL, nodes, 0) < 0 &&
            (errno != ENOSYS || access("/proc/self/numa_maps", F_OK) == 0))
            return target_explain(reader->target, "find the nodes of", errno);
        for (size_t i = 0; i < count; i++)
            extend(reader, pages[i] + step < region.end ? pages[i] + step : region.end, page_size,
                   nodes[i] < 0 ? -1 : nodes[i], region.categories);
    }
    return true;
}

static bool add_region(struct page_reader *reader, struct scan_region region, uint64_t huge_size)
{
    uint64_t page_size = reader->mapping->page_size;

    if (!(region.categories & SCAN_PRESENT))
        page_size = 0;
    else if (region.categories & SCAN_HUGE && page_size == reader->base_size)
        page_size = huge_size;
    extend(reader, region.start, 0, -1, 0);
    if (page_size && reader->with_nodes)
        return extend_by_node(reader, region, page_size);
    extend(reader, region.end, page_size, -1, region.categories);
    return true;
}

/* Reads the entries of the aligned block at *address, within the mapping, and moves past it. */
static size_t read_block(struct page_reader *reader, uint64_t *address, uint64_t *entries)
{
    uint64_t start = *address, end = (start | (reader->huge_size - 1)) + 1;

    *address = end < reader->mapping->end ? end : reader->mapping->end;

    ssize_t got = pread(reader->target->pagemap_fd, entries,
                        (*address - start) / reader->base_size * sizeof *entries,
                        (off_t)(start / reader->base_size * sizeof *entries));
    return got < 0 ? 0 : (size_t)got / sizeof *entries;
}

static bool could_be_huge(const struct page_reader *reader, const uint64_t *entries, size_t count)
{
    if (!reader->mapping->sizes.huge || count != reader->huge_size / reader->base_size)
        return false;

    uint64_t first = entries[0] & ENTRY_FRAME;
    for (size_t i = 0; i < count; i++)
        if (!(entries[i] & ENTRY_PRESENT) || (first && (entries[i] & ENTRY_FRAME) != first + i))
            return false;
    return (first & (count - 1)) == 0;
}

static bool may_be_zeros(uint64_t entry)
{
    return (entry & (ENTRY_PRESENT | ENTRY_FILE | ENTRY_EXCLUSIVE)) == ENTRY_PRESENT;
}

static uint64_t categories_of(uint64_t entry, bool drops_zeros)
{
    if (drops_zeros && may_be_zeros(entry))
        return 0;
    return (entry & ENTRY_FILE ? SCAN_FILE : 0) | (entry & ENTRY_PRESENT ? SCAN_PRESENT : 0) |
           (entry & ENTRY_SWAPPED ? SCAN_SWAPPED : 0);
}

/* What a first reading of a mapping's entries finds. */
struct survey {
    CTR_LIST(uint64_t) blocks; /* those that hold anything */
    uint64_t own, swapped;     /* bytes; own leaves out what may be zeros */
    uint64_t own_huge, other_huge;
};

static struct survey survey_blocks(struct page_reader *reader, struct ctr_pool *pool,
                                   uint64_t *entries)
{
    const struct mapping *mapping = reader->mapping;
    struct survey found = {0};

    /* Terabytes may be reserved after the last page. */
    for (uint64_t address = mapping->start;
         address < mapping->end &&
         (found.own != mapping->sizes.resident || found.swapped != mapping->sizes.swapped);) {
        uint64_t start = address, all = 0;
        size_t count = read_block(reader, &address, entries);

        if (!count)
            break;
        for (size_t i = 0; i < count; i++)
            all |= entries[i];
        if (!(all & (ENTRY_PRESENT | ENTRY_SWAPPED)))
            continue;
        CTR_APPEND(pool, found.blocks) = start;
        for (size_t i = 0; i < count; i++) {
            found.own += categories_of(entries[i], true) & SCAN_PRESENT ? reader->base_size : 0;
            found.swapped += entries[i] & ENTRY_SWAPPED ? reader->base_size : 0;
        }
        if (could_be_huge(reader, entries, count))
            *(may_be_zeros(entries[0]) ? &found.other_huge : &found.own_huge) += reader->huge_size;
    }
    return found;
}

static bool infer_runs(struct page_reader *reader)
{
    const struct residence *sizes = &reader->mapping->sizes;
    struct ctr_pool pool = {0};
    uint64_t *entries = ctr_pool_reserve(&pool, NULL, 1, reader->base_size);
    struct survey found = survey_blocks(reader, &pool, entries);
    bool drops_zeros = found.own >= sizes->resident, ok = true;
    uint64_t possible = found.own_huge + (drops_zeros ? 0 : found.other_huge);
    uint64_t huge_size = possible == sizes->huge ? reader->huge_size : PAGE_SIZE_UNKNOWN;

    CTR_EACH (block, found.blocks) {
        size_t count = read_block(reader, &(uint64_t){*block}, entries);
        uint64_t huge = could_be_huge(reader, entries, count) ? SCAN_HUGE : 0;

        for (size_t first = 0, next; ok && first < count; first = next) {
            uint64_t kind = categories_of(entries[first], drops_zeros);

            for (next = first + 1; next < count; next++)
                if (categories_of(entries[next], drops_zeros) != kind)
                    break;
            ok = add_region(reader,
                            (struct scan_region){*block + first * reader->base_size,
                                                 *block + next * reader->base_size, huge | kind},
                            huge_size);
        }
    }
    ctr_pool_free(&pool);
    return ok;
}

static bool scan_runs(struct page_reader *reader)
{
    struct scan_region regions[BATCH];
    struct scan_request request = {.size = sizeof request,
                                   .start = reader->mapping->start,
                                   .end = reader->mapping->end,
                                   .regions = (uintptr_t)regions,
                                   .capacity = BATCH,
                                   .inverted = SCAN_ZERO_PAGE,
                                   .required = SCAN_ZERO_PAGE,
                                   .any_of = SCAN_PRESENT | SCAN_SWAPPED,
                                   .returned = SCAN_FILE | SCAN_PRESENT | SCAN_SWAPPED | SCAN_HUGE};

    memset(regions, 0, sizeof regions);
    for (; request.start < request.end; request.start = request.walk_end) {
        int count = ioctl(reader->target->pagemap_fd, SCAN_PAGEMAP, &request);

        if (count < 0) {
            reader->runs.count = 0;
            return infer_runs(reader);
        }
        for (int i = 0; i < count; i++)
            if (!add_region(reader, regions[i], reader->huge_size))
                return false;
        if (count < BATCH)
            break;
    }
    return true;
}

bool pages_read(struct page_reader *reader, const struct mapping *mapping)
{
    reader->mapping = mapping;
    reader->runs.count = 0;
    if ((mapping->sizes.resident || mapping->sizes.swapped) && !scan_runs(reader))
        return false;
    extend(reader, mapping->end, 0, -1, 0);
    return true;
}
