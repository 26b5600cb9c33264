/* --list and Solaris's -h: the names that can be counted here. */
#include "cli/list.h"

#include "base/hash.h"
#include "base/parse.h"
#include "count/admit.h"
#include "event/resolve.h"
#include "machine/access.h"
#include "machine/identity.h"
#include "report/json_text.h"

#include <ctype.h>
#include <strings.h>

struct collector {
    struct ctr_session *session;
    const struct ctr_pmu *uncore;
    struct ctr_hash seen; /* names in lower case */
    ctr_known_names names;
};

/* The other sources list just what is there, unless they have it for one kind of core of several.
 */
static bool needs_trying(const struct collector *collector, const char *origin)
{
    return strcmp(origin, "generic") == 0 || strcmp(origin, "table") == 0 ||
           (!collector->uncore && collector->session->catalog.mixed_kinds &&
            strcmp(origin, "tracepoint") != 0);
}

static bool can_count(struct ctr_session *session, const char *name)
{
    struct ctr_wish wish = ctr_wish_for(&session->pool, name);
    struct ctr_set set = {.events = {&(struct ctr_event){0}, 1}};
    struct ctr_error error;

    wish.is_optional = true;
    if (!ctr_resolve(&session->catalog, &session->pool, NULL, &wish, set.events.items, &error) ||
        set.events.items->missing)
        return false;
    if (!ctr_event_is_hardware(set.events.items))
        return true;
    if (!ctr_core_pmus(session->machine)->count)
        return false;
    if (!ctr_machine_is_live(session->machine) || ctr_access_error(session->machine, CTR_OWN_USER))
        return true;
    return ctr_set_admit(session->machine, &session->pool, &set, (struct ctr_admission){0},
                         &error) &&
           !set.events.items->missing;
}

static void collect(void *context, const char *name, const char *origin, const char *description)
{
    struct collector *collector = context;
    struct ctr_pool *pool = &collector->session->pool;
    char *lower = ctr_pool_copy(pool, name);

    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (ctr_hash_lookup(&collector->seen, lower))
        return;
    ctr_hash_add(&collector->seen, lower);
    name = ctr_pool_copy(pool, name);
    if (!needs_trying(collector, origin) || can_count(collector->session, name))
        CTR_APPEND(pool, collector->names) =
            (struct ctr_known_name){name, origin, description ? description : ""};
}

bool ctr_collect_names(struct ctr_session *session, const struct ctr_pmu *uncore,
                       ctr_known_names *names)
{
    struct collector collector = {
        .session = session, .uncore = uncore, .seen = CTR_HASH_BY_NAME(char *)};
    bool listed = ctr_catalog_list(&session->catalog, uncore, collect, &collector, &session->error);

    ctr_hash_clear(&collector.seen);
    *names = collector.names;
    return listed;
}

static void list_name(struct ctr_listing *listing, const char *type,
                      const struct ctr_known_name *known)
{
    if (ctr_listing_wants(listing, known->name, known->description))
        ctr_listing_add(listing,
                        json_pack("{ss so ss so}", "type", type, "name",
                                  ctr_json_string(known->name), "origin", known->origin,
                                  "description", ctr_json_string(known->description)),
                        "name origin description");
}

bool ctr_list_events(struct ctr_session *session)
{
    const struct ctr_tables *tables = &session->catalog.tables;
    struct ctr_listing listing;
    ctr_known_names names;

    if (!ctr_collect_names(session, NULL, &names) || !ctr_listing_open(&listing, session))
        return false;
    CTR_EACH (section, tables->sections) {
        const struct ctr_entry *about = ctr_section_entry(section, "about");

        if (section == ctr_tables_preset(tables, section->argument))
            list_name(
                &listing, "preset",
                &(struct ctr_known_name){section->argument, "preset", about ? about->value : ""});
    }
    CTR_EACH (known, names)
        list_name(&listing, "event", known);
    if (!ctr_core_pmus(session->machine)->count)
        ctr_say("this machine has no hardware PMU, so no hardware event is listed, and of the "
                "presets only os can count");
    else if (session->catalog.mixed_kinds)
        ctr_say("%s", session->catalog.mixed_kinds);
    else if (!listing.has_lines && !listing.is_json)
        ctr_say("no name matches; the vendor's tables have more (see --event-dir)");
    return ctr_listing_close(&listing);
}

static void add_wrapped(struct ctr_buffer *text, const char *word, size_t *column)
{
    enum {
        MARGIN = 8,
        WIDTH = 79
    };

    if (*column > MARGIN && *column + 1 + strlen(word) > WIDTH) {
        ctr_buffer_printf(text, "\n%*s", MARGIN, "");
        *column = MARGIN;
    }
    ctr_buffer_add(text, " ");
    ctr_buffer_add_printable(text, word);
    *column += 1 + strlen(word);
}

static void add_event_list(struct ctr_buffer *text, const ctr_known_names *names, bool is_generic)
{
    size_t column = strlen("    event:");

    ctr_buffer_printf(text,
                      "\n%s Events:\n\n    event:", is_generic ? "Generic" : "Platform Specific");
    CTR_EACH (known, *names)
        if (strcmp(known->origin, "tracepoint") != 0 &&
            (strcmp(known->origin, "generic") == 0 || ctr_after(known->name, "PAPI_")) ==
                is_generic)
            add_wrapped(text, known->name, &column);
    ctr_buffer_add(text, "\n");
}

bool ctr_add_event_help(struct ctr_session *session, struct ctr_buffer *text)
{
    const ctr_pmus *cores = ctr_core_pmus(session->machine);
    ctr_names fields =
        cores->count ? ctr_pmu_field_names(session->machine, cores->items[0]) : (ctr_names){0};
    size_t column = strlen("    attributes: sys nouser");
    ctr_known_names names;

    if (!ctr_collect_names(session, NULL, &names))
        return false;

    const char *cpu = session->catalog.tables.cpu_name ? session->catalog.tables.cpu_name
                                                       : ctr_identity(session->machine)->key;
    ctr_buffer_add(text, "\nCPU performance counter interface: ");
    ctr_buffer_add_printable(text, cores->count ? cpu : "none (no hardware PMU)");
    ctr_buffer_add(text,
                   "\n\nevent specification syntax:\n    "
                   "[picn=]<eventn>[,attr[n][=<val>]][,[picn=]<eventn>[,attr[n][=<val>]],...]\n");
    add_event_list(text, &names, true);
    add_event_list(text, &names, false);
    ctr_buffer_add(text, "\n    attributes: sys nouser");
    CTR_EACH (field, fields)
        if (strcmp(*field, "event") != 0)
            add_wrapped(text, strcmp(*field, "any") == 0 ? "anythr" : *field, &column);
    ctr_buffer_printf(text,
                      "\n\nSee %s --list for descriptions and tracepoints, and cpctools(7).\n",
                      session->tool->name);
    return true;
}
