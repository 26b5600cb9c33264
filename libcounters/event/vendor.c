#include "event/vendor.h"

#include "base/parse.h"
#include "machine/identity.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    JSON_LIMIT = 64 << 20,
    MAP_LIMIT = 4 << 20
};
enum map_column {
    EXPRESSION,
    VERSION,
    PATH,
    TABLE_TYPE,
    CORE_TYPE,
    NATIVE_MODEL,
    ROLE,
    MAP_COLUMNS
};

static const struct {
    const char *role, *pmu;
} hybrid_roles[] = {{"Core", "cpu_core"}, {"Atom", "cpu_atom"}, {"LowPower_Atom", "cpu_lowpower"}};

struct loader {
    struct ctr_machine *machine;
    const char *directory; /* the map file's */
    json_t *standard;      /* Arm's architectural events, by lower-case name */
    ctr_vendor_events *events;
    struct ctr_error *error;
};

const char *ctr_vendor_map_file(struct ctr_machine *machine, const char *directory)
{
    static const char *const parents[] = {"", "/arch", "/pmu-events/arch",
                                          "/tools/perf/pmu-events/arch"};
    const char *path = ctr_pool_printf(&machine->pool, "%s/mapfile.csv", directory);

    for (size_t i = 0; access(path, F_OK) != 0; i++) {
        if (i == CTR_LENGTH(parents))
            return NULL;
        path = ctr_pool_printf(&machine->pool, "%s%s/%s/mapfile.csv", directory, parents[i],
                               ctr_after(ctr_identity(machine)->key, "0x") ? "arm64" : "x86");
    }
    return path;
}

/* The file's array of events: bare in the kernel's layout, under "Events" in Intel's. */
static json_t *read_entries(struct loader *loader, const char *path)
{
    struct ctr_buffer *text = &loader->machine->text;
    json_error_t problem;

    if (!ctr_buffer_read_file(text, path, JSON_LIMIT)) {
        ctr_error_set(loader->error, errno, true, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    json_t *root = json_loads(ctr_skip_mark(text->data), 0, &problem);
    if (!root) {
        ctr_error_set(loader->error, EINVAL, true, "%s:%d: %s; it must be JSON, saved as UTF-8",
                      path, problem.line, problem.text);
        return NULL;
    }
    json_t *entries = json_is_array(root) ? root : json_object_get(root, "Events");
    entries = entries ? json_incref(entries) : json_array();
    json_decref(root);
    return entries;
}

static bool load_standard_events(struct loader *loader)
{
    ctr_names paths = ctr_directory_files(&loader->machine->pool, loader->directory, ".json");

    loader->standard = json_array();
    CTR_EACH (path, paths) {
        json_t *entries = read_entries(loader, *path);

        if (!entries)
            return false;
        json_array_extend(loader->standard, entries);
        json_decref(entries);
    }
    return true;
}

/* Fills in an entry that points at an architectural event. */
static bool complete_entry(struct loader *loader, json_t *entry)
{
    const char *wanted = json_string_value(json_object_get(entry, "ArchStdEvent"));
    json_t *standard;
    size_t index;

    if (!wanted)
        return true;
    if (!loader->standard && !load_standard_events(loader))
        return false;
    json_array_foreach (loader->standard, index, standard) {
        const char *name = json_string_value(json_object_get(standard, "EventName"));

        if (name && strcasecmp(name, wanted) == 0)
            json_object_update_missing(entry, standard);
    }
    return true;
}

static bool load_file(struct loader *loader, const char *path, const char *pmu)
{
    struct ctr_pool *pool = &loader->machine->pool;
    json_t *entries = read_entries(loader, path), *entry;
    bool loaded = entries;
    size_t index;

    json_array_foreach (entries, index, entry) {
        struct ctr_vendor_event event;

        loaded = complete_entry(loader, entry) &&
                 ctr_vendor_translate(pool, entry, &event, loader->error);
        if (!loaded) {
            ctr_error_prepend(loader->error, "%s: ", path);
            break;
        }
        if (!event.unit)
            event.unit = pmu;
        if (event.name)
            CTR_APPEND(pool, *loader->events) = event;
    }
    json_decref(entries);
    return loaded;
}

static bool load_folder(struct loader *loader, const char *folder)
{
    ctr_names paths = ctr_directory_files(&loader->machine->pool, folder, ".json");

    CTR_EACH (path, paths)
        if (!load_file(loader, *path, NULL))
            return false;
    return true;
}

/* One row of Intel's map. It also names metrics and experiments, which a copy may lack. */
static bool load_intel_row(struct loader *loader, char *const row[MAP_COLUMNS], const char *path)
{
    bool is_core = strcasecmp(row[TABLE_TYPE], "core") == 0;

    for (size_t i = 0;
         strcasecmp(row[TABLE_TYPE], "hybridcore") == 0 && i < CTR_LENGTH(hybrid_roles); i++)
        if (strcasecmp(row[ROLE], hybrid_roles[i].role) == 0)
            return load_file(loader, path, hybrid_roles[i].pmu);
    if (is_core || (ctr_after(row[TABLE_TYPE], "uncore") && access(path, F_OK) == 0))
        return load_file(loader, path, NULL);
    return true;
}

static bool load_map(struct loader *loader, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *row[MAP_COLUMNS], empty[] = "";
        struct stat status;

        for (size_t column = 0; column < MAP_COLUMNS; column++)
            row[column] = line ? ctr_trim(strsep(&line, ",")) : empty;
        if (!*row[PATH] || !ctr_identity_matches(ctr_identity(loader->machine), row[EXPRESSION]))
            continue;

        const char *path = ctr_pool_printf(&loader->machine->pool, "%s/%s", loader->directory,
                                           row[PATH] + (*row[PATH] == '/'));
        /* The kernel's rows name folders and overlap, so the first is the only one. */
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            return load_folder(loader, path);
        if (!load_intel_row(loader, row, path))
            return false;
    }
    return true;
}

bool ctr_vendor_load(struct ctr_machine *machine, const char *map_file, ctr_vendor_events *events,
                     struct ctr_error *error)
{
    struct loader loader = {
        .machine = machine,
        .directory =
            ctr_pool_copy_n(&machine->pool, map_file, (size_t)(strrchr(map_file, '/') - map_file)),
        .events = events,
        .error = error,
    };

    if (!ctr_buffer_read_file(&machine->text, map_file, MAP_LIMIT))
        return ctr_misuse(error, "cannot read %s: %s", map_file, strerror(errno));
    bool loaded =
        load_map(&loader, ctr_skip_mark(ctr_pool_copy(&machine->pool, machine->text.data)));
    json_decref(loader.standard);
    return loaded;
}

bool ctr_vendor_event_is_for(const struct ctr_vendor_event *event, const struct ctr_pmu *pmu,
                             const struct ctr_tables *tables)
{
    if (!event->unit)
        return pmu->role == CTR_PMU_CORE;
    return ctr_is_instance_of(pmu->name, event->unit) ||
           ctr_is_lone_kind(tables, pmu->name, event->unit);
}
