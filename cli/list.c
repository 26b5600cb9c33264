/* --list and Solaris's -h: the names that can be counted here. */
#include "cli/listing.h"

#include "base/parse.h"
#include "count/names.h"
#include "machine/identity.h"
#include "report/json_text.h"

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

    if (!ctr_collect_names(&session->builder, NULL, &names) || !ctr_listing_open(&listing, session))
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

enum {
    MARGIN = 8
};

static void add_event_list(struct ctr_buffer *text, const ctr_known_names *names, bool is_generic)
{
    ctr_buffer_printf(text,
                      "\n%s Events:\n\n    event:", is_generic ? "Generic" : "Platform Specific");
    CTR_EACH (known, *names)
        if (strcmp(known->origin, "tracepoint") != 0 &&
            (strcmp(known->origin, "generic") == 0 || ctr_after(known->name, "PAPI_")) ==
                is_generic)
            ctr_add_wrapped(text, known->name, MARGIN);
    ctr_buffer_add(text, "\n");
}

bool ctr_add_event_help(struct ctr_session *session, struct ctr_buffer *text)
{
    const ctr_pmus *cores = ctr_core_pmus(session->machine);
    ctr_names fields =
        cores->count ? ctr_pmu_field_names(session->machine, cores->items[0]) : (ctr_names){0};
    ctr_known_names names;

    if (!ctr_collect_names(&session->builder, NULL, &names))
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
            ctr_add_wrapped(text, strcmp(*field, "any") == 0 ? "anythr" : *field, MARGIN);
    ctr_buffer_printf(text,
                      "\n\nSee %s --list for descriptions and tracepoints, and cpctools(7).\n",
                      session->tool->name);
    return true;
}
