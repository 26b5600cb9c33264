#include "cli/listing.h"

#include "count/plan.h"
#include "report/header.h"
#include "report/json_text.h"

#include <fnmatch.h>
#include <unistd.h>

bool ctr_listing_open(struct ctr_listing *listing, struct ctr_session *session)
{
    const struct ctr_destination *destination = &session->options.destination;

    *listing = (struct ctr_listing){.session = session,
                                    .is_json = destination->format == &ctr_json_format ||
                                               session->options.completed_types};
    if (!listing->is_json && !ctr_format_is_text(destination->format))
        return ctr_misuse(&session->error,
                          "this is no report of counts; use --format text or json");
    return ctr_output_open(&listing->output, destination->path, STDOUT_FILENO, CTR_OUTPUT_PLAIN,
                           ctr_say, &session->error);
}

static void add_cells(struct ctr_table *table, const json_t *record, const char *keys)
{
    for (const char *key = keys; *key; key += strspn(key, " ")) {
        size_t length = strcspn(key, " ");
        const json_t *value = json_object_getn(record, key, length);

        if (!record)
            ctr_buffer_add_n(&table->text, key, length);
        else if (json_is_string(value))
            ctr_buffer_add_printable(&table->text, json_string_value(value));
        else if (value && !json_is_null(value))
            ctr_buffer_add_json(&table->text, value);
        else
            ctr_buffer_add(&table->text, "-");
        ctr_buffer_add(&table->text, " ");
        ctr_table_cell(table, -1);
        key += length;
    }
    ctr_table_line(table);
}

void ctr_listing_add(struct ctr_listing *listing, json_t *record, const char *keys)
{
    const char *types = listing->session->options.completed_types;

    if (types) {
        const json_t *name =
            json_object_get(record, json_object_get(record, "name") ? "name" : "device");

        if (strstr(types, json_string_value(json_object_get(record, "type")))) {
            ctr_buffer_add_printable(&listing->output.text, json_string_value(name));
            ctr_buffer_add(&listing->output.text, "\n");
        }
        json_decref(record);
        return;
    }
    if (listing->is_json) {
        ctr_buffer_add_json_line(&listing->output.text, record);
        return;
    }
    if (!listing->has_lines && !listing->session->options.display.no_header)
        add_cells(&listing->table, NULL, keys);
    listing->has_lines = true;
    add_cells(&listing->table, record, keys);
    json_decref(record);
}

bool ctr_listing_close(struct ctr_listing *listing)
{
    ctr_table_write(&listing->table, &listing->output.text);
    ctr_table_free(&listing->table);
    return ctr_output_close(&listing->output, &listing->session->error);
}

bool ctr_listing_wants(const struct ctr_listing *listing, const char *name, const char *description)
{
    const char *pattern = listing->session->options.list_pattern;

    return !pattern || fnmatch(pattern, name, FNM_CASEFOLD) == 0 || strcasestr(name, pattern) ||
           strcasestr(description, pattern);
}

static json_t *open_record(const struct ctr_member *member, int index, int cpu,
                           const struct ctr_subject *subject)
{
    const char *key = member->part == CTR_HELPER ? "slots" : member->event->key;
    json_t *record = json_pack("{ss so}", "type", "open", "event", ctr_json_string(key));

    json_object_update_new(record, ctr_encoding_json(&member->encoding));
    json_object_update_new(record, json_pack("{si ss si}", "cpu", cpu, "mode",
                                             ctr_mode_names[member->event->mode], "set", index));
    if (member->event->precision)
        json_object_set_new(record, "precise_ip", json_integer(member->event->precision));
    for (size_t i = 0; i < CTR_LABELS; i++)
        if (subject->label[i])
            json_object_set_new(record, ctr_label_names[i], ctr_json_string(subject->label[i]));
    if (subject->id[CTR_SOCKET] != CTR_NONE)
        json_object_set_new(record, "socket", json_integer(subject->id[CTR_SOCKET]));
    return record;
}

void ctr_list_opens(struct ctr_listing *listing, const struct ctr_set *set, int index, int cpu,
                    const struct ctr_subject *subject)
{
    const char *keys = subject->label[CTR_DEVICE]
                           ? "device cpu pmu attr_type config config1 event"
                           : "set cpu pmu attr_type config config1 mode event";
    struct ctr_pool pool = {0};
    const struct ctr_plan *plan = ctr_plan_make(&pool, set, cpu, false);

    CTR_EACH (group, plan->groups)
        CTR_EACH (member, *group)
            if (member->encoding.weight || member->part == CTR_HELPER)
                ctr_listing_add(listing, open_record(member, index, cpu, subject), keys);
    CTR_EACH (event, set->events) {
        if (!event->missing || ctr_names_have(&listing->told, event->key))
            continue;
        CTR_APPEND(&listing->session->pool, listing->told) = event->key;
        ctr_say("missing %s: %s", event->key, event->missing);
    }
    ctr_pool_free(&pool);
}

bool ctr_list_dry_run(struct ctr_session *session, const ctr_cpus *cpus)
{
    struct ctr_listing listing;

    if (!ctr_listing_open(&listing, session))
        return false;
    for (size_t set = 0; set < session->run.sets.count; set++)
        for (size_t i = 0; i < (cpus ? cpus->count : 1); i++)
            ctr_list_opens(&listing, session->run.sets.items[set], (int)set,
                           cpus ? cpus->items[i] : -1, &ctr_no_subject);
    return ctr_listing_close(&listing);
}
