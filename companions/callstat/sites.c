#include "callstat/sites.h"

#include "callstat/body.h"
#include "symbols/sorted.h"

#include <string.h>

/* A Go function first checks for room on its stack, and starts again after making more. */
static size_t go_stack_check_length(const unsigned char *code, size_t size)
{
#if defined(__x86_64__)
    static const unsigned char compare_with_guard[] = {0x3b, 0x66, 0x10}; /* cmp 16(%r14), ... */
    const unsigned char *found = memmem(code, size, compare_with_guard, sizeof compare_with_guard);
    size_t jump = found ? (size_t)(found - code) + sizeof compare_with_guard : size;

    if (jump + 2 <= size && code[jump] == 0x76) /* jbe, short and near */
        return jump + 2;
    return jump + 6 <= size && code[jump] == 0x0f && code[jump + 1] == 0x86 ? jump + 6 : 0;
#else
    const uint32_t load_guard = 0xf9400b90, branch_mask = 0xff00001f, branch_if_low = 0x54000009;

    for (size_t at = 0; at + sizeof load_guard <= size; at += sizeof load_guard) {
        uint32_t instruction;

        memcpy(&instruction, code + at, sizeof instruction);
        if (at == 0 && instruction != load_guard)
            return 0;
        if ((instruction & branch_mask) == branch_if_low)
            return at + sizeof instruction;
    }
    return 0;
#endif
}

static uint64_t after_go_stack_check(const struct code_file *file, uint64_t address, uint64_t end)
{
    unsigned char code[32];
    size_t size = end - address < sizeof code ? end - address : sizeof code;

    return address + (code_read(file, address, code, size) ? go_stack_check_length(code, size) : 0);
}

/* The first instruction from there on that can take a uprobe and sees the same call; or 0. */
static uint64_t place_for_probe(const struct code_file *file, uint64_t address,
                                bool needs_arguments)
{
    unsigned char code[LONGEST_INSTRUCTION];
    struct instruction instruction;

    for (;; address += instruction.length) {
        if (!code_read(file, address, code, sizeof code) ||
            !decode_instruction(code, sizeof code, address, code_is_32_bit(file), &instruction))
            return 0;
        if (!instruction.refuses_probe)
            return address;
        if (instruction.effect != FALLS_THROUGH ||
            (needs_arguments && !instruction.keeps_arguments))
            return 0;
    }
}

/* Every kernel emulates a push, nop, jump or call, which is much faster than single-stepping. */
static bool is_emulated(const unsigned char code[2])
{
#if defined(__x86_64__)
    return (code[code[0] == 0x41] & 0xf8) == 0x50 || code[0] == 0x90 || (code[0] & 0xf0) == 0x70 ||
           code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb ||
           (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
#else
    (void)code;
    return false;
#endif
}

static void add_site(struct sites *sites, uint64_t address, uint64_t cookie)
{
    unsigned char code[2];
    uint64_t offset;

    if (!code_read(&sites->file, address, code, sizeof code) || !is_emulated(code))
        cookie |= SITE_IS_STEPPED;
    if (address && sym_object_file_offset(sites->file.object, address, &offset))
        CTR_APPEND(&sites->pool, sites->waiting) = (struct site){offset, cookie};
}

/* A loop may begin at a function's first instruction, and its turns are not calls. */
static void add_loops(struct sites *sites, struct extent extent, uint64_t first, uint64_t entry)
{
    struct ctr_pool scratch = {0};
    struct body body = body_read(&scratch, &sites->file, extent);

    CTR_EACH (jump, body.jumps) {
        if (jump->to < first || jump->to > entry || (entry < extent.end && jump->from < entry))
            continue;
        add_site(sites, jump->from, SITE_LOOPS_BACK);
        if (jump->otherwise)
            add_site(sites, place_for_probe(&sites->file, jump->otherwise, false), SITE_AFTER_LOOP);
    }
    ctr_pool_free(&scratch);
}

bool sites_add_entry(struct sites *sites, uint64_t address, uint64_t cookie, bool needs_arguments)
{
    struct extent extent;
    bool has_extent = code_extent(&sites->file, address, &extent);
    uint64_t first = has_extent && cookie & SITE_IN_GO
                         ? after_go_stack_check(&sites->file, address, extent.end)
                         : address;
    uint64_t entry = place_for_probe(&sites->file, first, needs_arguments);

    add_site(sites, entry, cookie | SITE_ENTRY);
    if (entry && has_extent)
        add_loops(sites, extent, first, entry);
    return entry;
}

void sites_add_handover(struct sites *sites, uint64_t from, uint64_t to)
{
    struct extent extent;

    if (code_extent(&sites->file, from, &extent) && (to < extent.start || to >= extent.end))
        add_loops(sites, extent, to, to);
}

void sites_add_returns(struct sites *sites, uint64_t address, bool is_tail_call,
                       void (*import)(void *context, const char *stub), void *context)
{
    struct ctr_pool scratch = {0};
    CTR_LIST(uint64_t) targets = {0};
    struct extent extent;

    CTR_APPEND(&scratch, targets) = address;
    for (size_t i = 0; i < targets.count; i++) {
        if (!code_extent(&sites->file, targets.items[i], &extent))
            continue;
        if (extent.stub) {
            import(context, extent.stub);
            continue;
        }
        if (i || is_tail_call)
            add_site(sites, place_for_probe(&sites->file, targets.items[i], false), SITE_JUMPED_TO);
        if (ctr_map_get(&sites->followed, extent.start))
            continue;
        ctr_map_put(&sites->followed, extent.start, sites);

        struct body body = body_read(&scratch, &sites->file, extent);
        CTR_EACH (at, body.returns)
            add_site(sites, *at, SITE_RETURN);
        CTR_EACH (jump, body.jumps)
            if (jump->to < extent.start || jump->to >= extent.end)
                CTR_APPEND(&scratch, targets) = jump->to;
        if (body.runs_into)
            CTR_APPEND(&scratch, targets) = body.runs_into;
    }
    ctr_pool_free(&scratch);
}

void sites_settle(struct sites *sites)
{
    size_t kept = 0;
    struct site *waiting = sites->waiting.items;

    SYM_SORT(sites->waiting);
    CTR_EACH (site, sites->waiting) {
        if (kept && waiting[kept - 1].offset == site->offset &&
            !(waiting[kept - 1].cookie & site->cookie & SITE_ENTRY))
            waiting[kept - 1].cookie |= site->cookie;
        else
            waiting[kept++] = *site;
    }
    /* Entry probes go last, so that no entry is seen without its return. */
    for (int are_entries = 0; are_entries < 2; are_entries++)
        for (const struct site *site = waiting; kept && site < waiting + kept; site++)
            if (!!(site->cookie & SITE_ENTRY) == are_entries &&
                (site->cookie & ~SITE_IS_STEPPED) != SITE_JUMPED_TO)
                CTR_APPEND(&sites->pool, sites->settled) = *site;
    sites->waiting.count = 0;
}

void sites_free(struct sites *sites)
{
    ctr_hash_clear(&sites->followed);
    ctr_pool_free(&sites->pool);
}
