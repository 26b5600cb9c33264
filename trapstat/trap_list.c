/* trapstat -l */
#include "trapstat/traps.h"

#include "cli/listing.h"
#include "report/json_text.h"
#include "trapstat/irq_columns.h"

static void add_squeezed(struct ctr_buffer *text, struct ctr_pool *pool, const char *words)
{
    char *squeezed = ctr_pool_copy(pool, words), *end = squeezed;

    for (const char *letter = words; *letter; letter++)
        if (*letter != ' ' || letter[1] != ' ')
            *end++ = *letter;
    *end = '\0';
    ctr_buffer_add_printable(text, squeezed);
}

static void list_trap(void *context, const char *name, const char *origin, const char *description)
{
    struct ctr_listing *listing = context;
    struct ctr_buffer *text = &listing->output.text;
    const char *bar = listing->session->options.display.is_parsable ? "" : "| ";
    int irq = ctr_irq_of_key(name);

    if (!ctr_listing_wants(listing, name, description))
        return;
    if (listing->is_json) {
        ctr_listing_add(listing,
                        json_pack("{ss so so ss so}", "type", "trap", "name", ctr_json_string(name),
                                  "irq", irq == CTR_NONE ? json_null() : json_integer(irq),
                                  "source", origin, "description", ctr_json_string(description)),
                        "");
        return;
    }
    if (irq == CTR_NONE)
        ctr_buffer_printf(text, "%5s %3s ", "-", "-");
    else
        ctr_buffer_printf(text, "0x%03x %3d ", (unsigned)irq, irq);
    ctr_buffer_printf(text, "%s%-20s %s", bar, name, bar);
    add_squeezed(text, &listing->session->pool, description);
    ctr_buffer_add(text, "\n");
}

static void list_tlb_events(struct ctr_listing *listing, const struct ctr_set *set)
{
    struct ctr_session *session = listing->session;
    const ctr_pmus *cores = ctr_core_pmus(session->machine);

    CTR_EACH (event, set->events) {
        const struct ctr_entry *entry =
            ctr_tables_event(&session->catalog.tables, cores->count ? cores->items[0] : NULL,
                             ctr_event_spec_for(&session->pool, event->key).name);

        if (entry)
            list_trap(listing, event->key, "perf",
                      event->missing ? event->missing : entry->description);
    }
}

bool ctr_list_traps(struct ctr_session *session, const struct ctr_trap_request *request)
{
    struct ctr_irq_columns irqs = {.session = session,
                                   .set = ctr_build_trap_set(session, request->layout, true)};
    struct ctr_listing listing;
    bool is_well =
        irqs.set && ctr_irq_columns_read(&irqs, false) && ctr_listing_open(&listing, session);

    if (is_well && !listing.is_json && !session->options.display.is_parsable)
        ctr_buffer_add(&listing.output.text,
                       "  hex dec | entry name           | "
                       "description\n----------+----------------------+-----------------------\n");
    if (is_well && request->layout == CTR_LAYOUT_TRAPS) {
        ctr_list_counted_traps(session, list_trap, &listing);
        ctr_irq_columns_list(&irqs, list_trap, &listing);
    } else if (is_well) {
        list_tlb_events(&listing, irqs.set);
    }
    ctr_irq_columns_free(&irqs);
    return is_well && ctr_listing_close(&listing);
}
