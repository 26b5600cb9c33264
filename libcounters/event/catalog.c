#include "event/catalog.h"

#include "base/nearest.h"
#include "base/parse.h"
#include "event/generic.h"
#include "machine/tracefs.h"

#include <unistd.h>

bool ctr_catalog_add_directory(struct ctr_catalog *catalog, const char *directory,
                               struct ctr_error *error)
{
    struct ctr_pool *pool = &catalog->machine->pool;

    /* The slash makes a plain file fail too. */
    if (access(ctr_pool_printf(pool, "%s/", directory), R_OK) != 0)
        return ctr_misuse(error, "cannot read the event directory %s: %s", directory,
                          strerror(errno));

    const char *map_file = ctr_vendor_map_file(catalog->machine, directory);
    ctr_names files = ctr_directory_files(pool, directory, ".events");
    if (map_file)
        CTR_APPEND(pool, catalog->map_files) = map_file;
    CTR_EACH (file, files)
        CTR_APPEND(pool, catalog->user_files) = *file;
    return map_file || files.count ||
           ctr_misuse(error,
                      "%s has no mapfile.csv and no *.events file; name the top of Intel's perfmon "
                      "or the kernel's pmu-events directory",
                      directory);
}

const struct ctr_tables *ctr_catalog_tables(struct ctr_catalog *catalog, struct ctr_error *error)
{
    if (!catalog->has_tables) {
        if (!ctr_tables_load(catalog->machine, &catalog->user_files, &catalog->tables, error))
            return NULL;
        catalog->has_tables = true;
        ctr_kinds_find(catalog);
    }
    return &catalog->tables;
}

const ctr_vendor_events *ctr_catalog_vendor_events(struct ctr_catalog *catalog,
                                                   struct ctr_error *error)
{
    if (!catalog->has_vendor_events) {
        catalog->vendor_events.count = 0;
        CTR_EACH (path, catalog->map_files)
            if (!ctr_vendor_load(catalog->machine, *path, &catalog->vendor_events, error))
                return NULL;
        catalog->has_vendor_events = true;
    }
    return &catalog->vendor_events;
}

struct listing {
    struct ctr_catalog *catalog;
    ctr_name_visitor *visit;
    void *context;
};

static void list_aliases(const struct listing *listing, const struct ctr_pmu *pmu, bool with_pmu)
{
    struct ctr_machine *machine = listing->catalog->machine;
    ctr_names names = ctr_pmu_alias_names(machine, pmu);
    struct ctr_alias alias;

    CTR_EACH (name, names)
        if (ctr_pmu_alias(machine, pmu, *name, &alias))
            listing->visit(listing->context,
                           with_pmu ? ctr_pool_printf(&machine->pool, "%s/%s/", pmu->name, *name)
                                    : *name,
                           "sysfs", alias.fields);
}

static void list_pmu(const struct listing *listing, const struct ctr_pmu *pmu)
{
    list_aliases(listing, pmu, false);
    CTR_EACH (event, listing->catalog->vendor_events)
        if (ctr_vendor_event_is_for(event, pmu, &listing->catalog->tables))
            listing->visit(listing->context, event->name, "vendor", event->description);
    ctr_pfm_list(listing->catalog->machine, pmu, listing->visit, listing->context);
}

static void list_table(const struct listing *listing, const struct ctr_pmu *core)
{
    const struct ctr_tables *tables = &listing->catalog->tables;

    CTR_EACH (section, tables->sections)
        CTR_EACH (entry, section->entries)
            if (ctr_section_serves(tables, section, core) &&
                ctr_tables_event(tables, core, entry->key) == entry)
                listing->visit(listing->context, entry->key, "table", entry->description);
}

bool ctr_catalog_list(struct ctr_catalog *catalog, const struct ctr_pmu *uncore,
                      ctr_name_visitor *visit, void *context, struct ctr_error *error)
{
    struct ctr_machine *machine = catalog->machine;
    struct listing listing = {catalog, visit, context};
    const ctr_pmus *cores = ctr_core_pmus(machine), *all = ctr_all_pmus(machine);

    if (!ctr_catalog_tables(catalog, error) || !ctr_catalog_vendor_events(catalog, error))
        return false;
    if (uncore) {
        list_pmu(&listing, uncore);
        return true;
    }
    ctr_generic_list(&machine->pool, visit, context);
    if (!cores->count)
        list_table(&listing, NULL);
    CTR_EACH (core, *cores)
        list_table(&listing, *core);
    CTR_EACH (core, *cores)
        list_pmu(&listing, *core);
    CTR_EACH (pmu, *all)
        if ((*pmu)->role == CTR_PMU_KERNEL)
            list_aliases(&listing, *pmu, true);

    ctr_names tracepoints = ctr_tracepoint_names(machine);
    CTR_EACH (name, tracepoints)
        visit(context, *name, "tracepoint", "");
    return true;
}

static void consider_name(void *nearest, const char *name, const char *origin,
                          const char *description)
{
    (void)origin;
    (void)description;
    ctr_nearest_consider(nearest, name);
}

void ctr_catalog_suggest(struct ctr_catalog *catalog, const struct ctr_pmu *uncore,
                         const char *name, struct ctr_error *error)
{
    struct ctr_nearest nearest = {.typed = name};
    struct ctr_error ignored;

    ctr_catalog_list(catalog, uncore, consider_name, &nearest, &ignored);
    ctr_nearest_append(&nearest, error);
}
