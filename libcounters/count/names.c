#include "count/names.h"

#include "base/hash.h"
#include "base/parse.h"
#include "count/probe.h"
#include "event/resolve.h"
#include "machine/access.h"

struct collector {
    const struct ctr_builder *builder;
    const struct ctr_pmu *uncore;
    struct ctr_hash seen; /* names in lower case */
    ctr_known_names names;
};

/* Other sources list only events that exist, though on a hybrid CPU maybe not on every core. */
static bool needs_trying(const struct collector *collector, const char *origin)
{
    return strcmp(origin, "generic") == 0 || strcmp(origin, "table") == 0 ||
           (!collector->uncore && collector->builder->catalog->mixed_kinds &&
            strcmp(origin, "tracepoint") != 0);
}

static bool can_count(const struct ctr_builder *builder, const char *name)
{
    struct ctr_machine *machine = builder->catalog->machine;
    struct ctr_event_spec spec = ctr_event_spec_for(builder->pool, name);
    struct ctr_event event;
    struct ctr_set set = {.events = {&event, 1}};
    struct ctr_error error;

    spec.is_optional = true;
    if (!ctr_resolve(builder->catalog, builder->pool, NULL, &spec, &event, &error) || event.missing)
        return false;
    if (!ctr_event_is_hardware(&event))
        return true;
    if (!ctr_core_pmus(machine)->count)
        return false;
    if (!ctr_machine_is_live(machine) || ctr_access_error(machine, CTR_OWN_USER))
        return true;
    return ctr_set_probe(machine, builder->pool, &set, (struct ctr_probe_options){0}, &error) &&
           !event.missing;
}

static void collect(void *context, const char *name, const char *origin, const char *description)
{
    struct collector *collector = context;
    struct ctr_pool *pool = collector->builder->pool;
    const char *lower = ctr_lower(ctr_pool_copy(pool, name));

    if (ctr_hash_lookup(&collector->seen, lower))
        return;
    ctr_hash_add(&collector->seen, lower);
    name = ctr_pool_copy(pool, name);
    if (!needs_trying(collector, origin) || can_count(collector->builder, name))
        CTR_APPEND(pool, collector->names) =
            (struct ctr_known_name){name, origin, description ? description : ""};
}

bool ctr_collect_names(const struct ctr_builder *builder, const struct ctr_pmu *uncore,
                       ctr_known_names *names)
{
    struct collector collector = {
        .builder = builder, .uncore = uncore, .seen = CTR_HASH_BY_NAME(char *)};
    bool listed = ctr_catalog_list(builder->catalog, uncore, collect, &collector, builder->error);

    ctr_hash_clear(&collector.seen);
    *names = collector.names;
    return listed;
}
