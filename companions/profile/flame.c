/* --format html: the data that page/flame.js draws. */
#include "base/embedded.h"
#include "profile/formats.h"
#include "profile/gather.h"
#include "profile/summary.h"
#include "report/header.h"
#include "report/json_text.h"
#include "report/metadata.h"
#include "report/page.h"

extern const struct ctr_embedded_file profile_files[];

static json_t *functions_json(const struct profile *profile)
{
    json_t *functions = json_array();

    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct object *object = object_of(profile, i);

        json_array_append_new(
            functions, json_pack("[oob]", ctr_json_string(function_at(profile, i)->key.name),
                                 ctr_json_string(*object->key.path ? object_name(object) : ""),
                                 object->is_kernel));
    }
    return functions;
}

/* Three numbers for each chain: its caller, counting from 1; its function; its own weight. */
static json_t *nodes_json(const struct profile *profile)
{
    struct ctr_pool pool = {0};
    uint64_t *weights = CTR_NEW(&pool, uint64_t, profile->chains.count);
    json_t *nodes = json_array();

    for (uint32_t i = 0; i < profile->stacks.count; i++)
        weights[stack_at(profile, i)->key.chain] += stack_at(profile, i)->weight;
    for (uint32_t i = 0; i < profile->chains.count; i++) {
        const struct chain_key *key = &chain_at(profile, i)->key;

        json_array_append_new(nodes,
                              json_integer(key->caller == CTR_NO_ITEM ? 0 : key->caller + 1));
        json_array_append_new(nodes, json_integer(key->function));
        json_array_append_new(nodes, json_integer((json_int_t)weights[i]));
    }
    ctr_pool_free(&pool);
    return nodes;
}

static void end(struct ctr_sink *sink, int status)
{
    const struct profile *profile = gathered(sink);
    const struct ctr_run *run = sink->run;
    struct ctr_buffer summary = {0}, data = {0};
    json_t *header = ctr_header_write(run);

    add_profile_summary(profile, event_of(run), &summary);
    ctr_buffer_add_json_line(
        &data,
        json_pack("{so so ss sb so ss so so}", "facts", ctr_metadata_lines(header), "status",
                  status < 0 ? json_null() : json_integer(status), "summary",
                  ctr_buffer_text(&summary), "has_losses", summary_has_losses(profile), "unit",
                  ctr_json_string(profile->weight_type == VALUE_EVENTS
                                      ? event_of(run)
                                      : value_name(profile->weight_type, 0)),
                  "style", ctr_embedded_text(profile_files, "flame.css"), "functions",
                  functions_json(profile), "nodes", nodes_json(profile)));
    ctr_page_write(&sink->output.text, run->tool, ctr_buffer_text(&data),
                   ctr_embedded_text(profile_files, "flame.js"));
    json_decref(header);
    ctr_buffer_free(&summary);
    ctr_buffer_free(&data);
    gather_end(sink);
}

const struct ctr_format flame_format = {
    .name = "html",
    .shows_metadata = true,
    .keeps_quiet = true,
    .check = gather_check,
    .begin = gather_begin_flame,
    .record = gather_record,
    .end = end,
};
