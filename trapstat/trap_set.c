/* The part of trapstat's set that perf counts. */
#include "trapstat/traps.h"

/* They are defined in events/. Only syscall is a tracepoint, since one takes 64 ms to close. */
static const char *const counted_traps[] = {"page-fault",  "page-fault-user", "page-fault-kernel",
                                            "major-fault", "syscall",         "itlb-miss",
                                            "dtlb-miss",   "context-switch"};

void ctr_list_counted_traps(struct ctr_session *session, ctr_name_visitor *visit, void *context)
{
    const ctr_pmus *cores = ctr_core_pmus(session->machine);

    for (size_t i = 0; i < CTR_LENGTH(counted_traps); i++) {
        const struct ctr_entry *entry = ctr_tables_event(
            &session->catalog.tables, cores->count ? cores->items[0] : NULL, counted_traps[i]);

        visit(context, counted_traps[i], "perf", entry ? entry->description : "");
    }
}

static bool add_traps(struct ctr_session *session, struct ctr_set *set)
{
    for (size_t i = 0; i < CTR_LENGTH(counted_traps); i++)
        if (ctr_key_is_shown(&session->options.display, counted_traps[i]) &&
            !ctr_build_optional(&session->builder, set, counted_traps[i]))
            return false;
    return true;
}

static bool add_tlb_events(struct ctr_session *session, struct ctr_set *set, const char *side,
                           char mode, bool by_size)
{
    static const char *const any_size[] = {"l2hit", "miss", "walk-cycles"};
    static const char *const sizes[] = {"miss-4k", "miss-2m", "miss-1g"};
    struct ctr_pool *pool = &session->pool;

    for (size_t i = 0; i < CTR_LENGTH(any_size); i++)
        if (!ctr_build_optional(
                &session->builder, set,
                ctr_pool_printf(pool, "%s-%s:%c", side, (by_size ? sizes : any_size)[i], mode)))
            return false;
    /* No CPU times its walks by page size. */
    return by_size ||
           ctr_build_derived(
               &session->builder, set,
               ctr_pool_printf(pool, "%s_walk_%s_pct", side, mode == 'u' ? "user" : "kernel"),
               ctr_pool_printf(pool, "100 * %s-walk-cycles:%c / cycles", side, mode), false);
}

static bool add_tlbs(struct ctr_session *session, struct ctr_set *set, bool by_size)
{
    if (!by_size && !ctr_build_optional(&session->builder, set, "cycles"))
        return false;
    for (const char *mode = "uk"; *mode; mode++)
        if (!add_tlb_events(session, set, "itlb", *mode, by_size) ||
            !add_tlb_events(session, set, "dtlb", *mode, by_size))
            return false;
    return true;
}

bool ctr_check_trap_set(struct ctr_session *session, struct ctr_set *set)
{
    int cycles = ctr_set_find_event(set, "cycles");

    /* Cycles only turn walks into time: alone, they leave the table empty. */
    if (cycles >= 0)
        set->events.items[cycles].is_hidden = true;

    bool is_useful = ctr_set_check_useful(set, &session->error);
    if (cycles >= 0)
        set->events.items[cycles].is_hidden = false;
    return is_useful;
}

struct ctr_set *ctr_build_trap_set(struct ctr_session *session, enum ctr_layout_id layout,
                                   bool with_counters)
{
    struct ctr_set *set =
        ctr_build_empty(&session->builder, layout == CTR_LAYOUT_TRAPS ? "traps" : "TLB misses");

    CTR_APPEND(&session->pool, session->run.sets) = set;
    session->run.layout = &ctr_layouts[layout];
    if (!ctr_catalog_tables(&session->catalog, &session->error))
        return NULL;
    if (layout != CTR_LAYOUT_TRAPS)
        return add_tlbs(session, set, layout == CTR_LAYOUT_TLB_SIZES) ? set : NULL;
    return !with_counters || add_traps(session, set) ? set : NULL;
}
