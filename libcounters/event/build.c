#include "event/build.h"

#include "base/parse.h"
#include "event/resolve.h"
#include "machine/tracefs.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

struct ctr_set *ctr_build_empty(const struct ctr_builder *builder, const char *label)
{
    struct ctr_set *set = CTR_NEW(builder->pool, struct ctr_set, 1);

    set->label = ctr_pool_copy(builder->pool, label);
    set->is_named = true;
    return set;
}

bool ctr_build_derived(const struct ctr_builder *builder, struct ctr_set *set, const char *name,
                       const char *formula, bool is_hidden)
{
    struct ctr_metric metric = {.name = name,
                                .formula =
                                    ctr_formula_parse(builder->pool, formula, builder->error),
                                .is_hidden = is_hidden};

    if (!metric.formula)
        return false;
    const char *absent = ctr_set_bind(set, metric.formula);
    if (absent)
        return ctr_misuse(builder->error, "%s needs '%s', which is not counted", name, absent);
    if (set->metrics.count == CTR_METRIC_LIMIT)
        return ctr_misuse(builder->error, "a set holds at most %d metrics", CTR_METRIC_LIMIT);
    CTR_APPEND(builder->pool, set->metrics) = metric;
    return true;
}

static void add_scaled(const struct ctr_builder *builder, struct ctr_set *set,
                       const struct ctr_event *event, const char *unit, const char *divisor,
                       bool is_hidden)
{
    const char *domain =
        *divisor ? ctr_after(event->key, "energy-") : NULL; /* pkg_watts, not energy-pkg_watts */
    char *name = ctr_pool_printf(builder->pool, "%s_%s", domain ? domain : event->key, unit);
    struct ctr_buffer formula = {0};

    ctr_lower(strrchr(name, '_'));
    ctr_buffer_printf(&formula, "{%s} * %.17g%s", event->key, event->scale, divisor);
    ctr_build_derived(builder, set, name, ctr_buffer_text(&formula), is_hidden);
    ctr_buffer_free(&formula);
}

void ctr_build_add(const struct ctr_builder *builder, struct ctr_set *set,
                   const struct ctr_event *event)
{
    int index = ctr_set_add_event(builder->pool, set, event);
    struct ctr_event *added = &set->events.items[index];

    if (added->scale == 0)
        return;
    add_scaled(builder, set, added, added->unit ? added->unit : "scaled", "",
               added->unit || added->is_hidden);
    /* A count of 2^-32 joules tells a reader nothing. */
    if (added->unit && strcasecmp(added->unit, "Joules") == 0) {
        add_scaled(builder, set, added, "watts", " / seconds", added->is_hidden);
        added->is_hidden = true;
    }
}

static bool add_event_spec(const struct ctr_builder *builder, struct ctr_set *set,
                           const struct ctr_event_spec *spec, bool is_hidden)
{
    struct ctr_event event;

    if (set->events.count >= CTR_EVENT_LIMIT)
        return ctr_misuse(builder->error, "a set holds at most %d events", CTR_EVENT_LIMIT);
    if (!ctr_resolve(builder->catalog, builder->pool, NULL, spec, &event, builder->error))
        return false;
    event.is_hidden = is_hidden;
    ctr_build_add(builder, set, &event);
    return true;
}

static bool add_optional(const struct ctr_builder *builder, struct ctr_set *set, const char *name,
                         bool is_hidden)
{
    struct ctr_event_spec spec =
        ctr_event_spec_for(builder->pool, ctr_pool_copy(builder->pool, name));

    spec.is_optional = true;
    spec.column = -1;
    return add_event_spec(builder, set, &spec, is_hidden);
}

bool ctr_build_optional(const struct ctr_builder *builder, struct ctr_set *set, const char *name)
{
    return add_optional(builder, set, name, false);
}

/* Each tracepoint that a pattern matches is a column under its own name, so that no picN moves. */
static bool add_matches(const struct ctr_builder *builder, struct ctr_set *set,
                        const struct ctr_event_spec *spec)
{
    bool is_pattern = strchr(spec->name, ':') && strpbrk(spec->name, CTR_WILDCARDS);
    ctr_names names = is_pattern ? ctr_tracepoint_names(builder->catalog->machine) : (ctr_names){0};
    const char *modifiers = ctr_after(spec->key, spec->name);
    size_t before = set->events.count;

    CTR_EACH (name, names) {
        struct ctr_event_spec match = *spec;

        if (fnmatch(spec->name, *name, FNM_CASEFOLD) != 0)
            continue;
        match.name = *name;
        match.key = ctr_pool_printf(builder->pool, "%s%s", *name, modifiers ? modifiers : "");
        match.column = -1;
        if (!add_event_spec(builder, set, &match, false)) {
            ctr_error_append(builder->error, "; narrow '%.100s'", spec->key);
            return false;
        }
    }
    return set->events.count > before || add_event_spec(builder, set, spec, false);
}

struct ctr_set *ctr_build_spec(const struct ctr_builder *builder, const char *text)
{
    struct ctr_set *set = ctr_build_empty(builder, text);
    bool has_attributes = false, takes_attributes = false;
    ctr_event_specs specs;

    set->is_named = false;
    if (!ctr_spec_parse(builder->pool, text, &specs, builder->error)) {
        ctr_error_prepend(builder->error, "bad spec '%.100s': ", text);
        return NULL;
    }
    CTR_EACH (spec, specs) {
        if (!add_matches(builder, set, spec))
            return NULL;
        has_attributes |= spec->attributes.count > 0;
    }
    CTR_EACH (event, set->events)
        CTR_EACH (encoding, event->encodings)
            takes_attributes |= encoding->pmu && encoding->pmu->role != CTR_PMU_KERNEL;
    if (has_attributes && !takes_attributes) {
        ctr_error_set(builder->error, EINVAL, true,
                      "bad spec '%.100s': it gives an attribute, which only hardware events take; "
                      "leave that out",
                      text);
        return NULL;
    }
    return set;
}

static bool check_metric_name(const char *name, struct ctr_error *error)
{
    for (const char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("_-.%/", *letter))
            return ctr_misuse(
                error, "the metric's name '%.100s' must be one word of letters, digits and _-.%%/",
                name);
    return (*name && strlen(name) <= 100) ||
           ctr_misuse(
               error,
               "a metric needs a name of 1 to 100 characters, as in ipc=instructions/cycles");
}

static bool add_shown_events(const struct ctr_builder *builder, struct ctr_set *set,
                             const char *list)
{
    ctr_event_specs specs;

    if (!ctr_spec_parse(builder->pool, list, &specs, builder->error))
        return false;
    CTR_EACH (spec, specs) {
        spec->is_optional = true;
        if (!add_event_spec(builder, set, spec, false))
            return false;
    }
    return true;
}

static bool add_preset_metric(const struct ctr_builder *builder, struct ctr_set *set,
                              const struct ctr_entry *entry)
{
    struct ctr_formula *formula = ctr_formula_parse(builder->pool, entry->value, builder->error);

    if (!formula || !check_metric_name(entry->key, builder->error))
        return false;
    if (ctr_set_find_metric(set, entry->key) >= 0)
        return ctr_misuse(builder->error, "%s is defined twice; remove one", entry->key);
    for (const char *absent; (absent = ctr_set_bind(set, formula));)
        if (!add_optional(builder, set, absent, true))
            return false;
    return ctr_build_derived(builder, set, entry->key, entry->value, false);
}

static struct ctr_set *unknown_preset(const struct ctr_tables *tables, const char *name,
                                      struct ctr_error *error)
{
    const char *separator = "; choose from ";

    ctr_error_set(error, EINVAL, true, "unknown preset '%.100s'", name);
    CTR_EACH (section, tables->sections) {
        if (section != ctr_tables_preset(tables, section->argument))
            continue;
        ctr_error_append(error, "%s%s", separator, section->argument);
        separator = ", ";
    }
    return NULL;
}

struct ctr_set *ctr_build_preset(const struct ctr_builder *builder, const char *name)
{
    const struct ctr_tables *tables = ctr_catalog_tables(builder->catalog, builder->error);
    const struct ctr_section *preset = tables ? ctr_tables_preset(tables, name) : NULL;

    if (!preset)
        return tables ? unknown_preset(tables, name, builder->error) : NULL;

    struct ctr_set *set = ctr_build_empty(builder, preset->argument);
    for (int shown = 1; shown >= 0; shown--) {
        CTR_EACH (entry, preset->entries) {
            if (strcasecmp(entry->key, "about") == 0 ||
                (strcasecmp(entry->key, "show") == 0) != shown)
                continue;
            if (!(shown ? add_shown_events(builder, set, entry->value)
                        : add_preset_metric(builder, set, entry))) {
                ctr_error_prepend(builder->error, "%s:%d: ", preset->file, entry->line);
                return NULL;
            }
        }
    }
    if (set->events.count)
        return set;
    ctr_error_set(builder->error, EINVAL, true,
                  "%s: the preset %s counts nothing; give it a show line or a formula",
                  preset->file, name);
    return NULL;
}

/* It takes the mode of the other hardware events, so the formula compares like with like. */
static bool add_formula_input(const struct ctr_builder *builder, struct ctr_set *set,
                              const char *name)
{
    struct ctr_event_spec spec = ctr_event_spec_for(builder->pool, name);
    struct ctr_event model = {.mode = CTR_BOTH_MODES};
    size_t index = set->events.count;

    CTR_EACH (event, set->events) {
        if (ctr_event_is_hardware(event)) {
            model = *event;
            break;
        }
    }
    spec.column = -1;
    if (!add_event_spec(builder, set, &spec, true)) {
        if (builder->error->is_usage && strchr(name, '-'))
            ctr_error_append(builder->error, "; to subtract, put blanks round the minus");
        return false;
    }
    struct ctr_event *added = &set->events.items[index];
    if (ctr_event_is_hardware(added) && !added->is_mode_fixed) {
        added->mode = model.mode;
        added->is_mode_fixed = model.is_mode_fixed;
    }
    return true;
}

static bool put_metric(const struct ctr_builder *builder, struct ctr_set *set, const char *name,
                       const char *text)
{
    if (ctr_set_find_metric(set, name) >= 0 || ctr_set_find_event(set, name) >= 0)
        return ctr_misuse(builder->error,
                          "there is already a column named '%s'; give the metric another name",
                          name);
    if (!ctr_build_derived(builder, set, name, text, false))
        return false;
    set->metrics.items[set->metrics.count - 1].is_asked = true;
    return true;
}

bool ctr_build_metric(const struct ctr_builder *builder, ctr_sets *sets, const char *definition)
{
    char *text = ctr_pool_copy(builder->pool, definition);
    const char *name = ctr_trim(strsep(&text, "=")), *absent = NULL;
    bool placed = false;

    if (!text)
        return ctr_misuse(builder->error,
                          "write --metric as NAME=FORMULA, such as ipc=instructions/cycles");
    struct ctr_formula *formula = ctr_formula_parse(builder->pool, ctr_trim(text), builder->error);
    if (!formula || !check_metric_name(name, builder->error))
        return false;
    CTR_EACH (set, *sets) {
        absent = ctr_set_bind(*set, formula);
        if (!absent && !put_metric(builder, *set, name, formula->text))
            return false;
        placed |= !absent;
    }
    if (placed)
        return true;
    if (!builder->catalog)
        return ctr_misuse(builder->error,
                          "the metric %s needs '%s', which no set counts beside its other events",
                          name, absent ? absent : "an event");
    if (!sets->count)
        CTR_APPEND(builder->pool, *sets) = ctr_build_empty(builder, name);

    struct ctr_set *last = sets->items[sets->count - 1];
    while ((absent = ctr_set_bind(last, formula)))
        if (!add_formula_input(builder, last, absent))
            return false;
    return put_metric(builder, last, name, formula->text);
}

void ctr_note(const struct ctr_builder *builder, const char *format, ...)
{
    char note[sizeof builder->error->message + 256];
    va_list values;

    va_start(values, format);
    vsnprintf(note, sizeof note, format, values);
    va_end(values);
    if (!ctr_names_have(builder->notes, note))
        CTR_APPEND(builder->pool, *builder->notes) = ctr_pool_copy(builder->pool, note);
}
