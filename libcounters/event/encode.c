#include "event/encode.h"

#include "base/parse.h"
#include "event/generic.h"
#include "machine/access.h"
#include "machine/tracefs.h"

#include <strings.h>

enum {
    DEPTH_LIMIT = 8,
    WEIGHT_LIMIT = 1 << 16
};

static bool check_one_kind(struct ctr_encoder *encoder)
{
    if (!ctr_catalog_tables(encoder->catalog, encoder->error))
        return false;
    return !encoder->catalog->mixed_kinds ||
           ctr_fail(encoder->error, CTR_NO_SUCH_COUNTER, "%s", encoder->catalog->mixed_kinds);
}

static bool add(struct ctr_encoder *encoder, struct ctr_encoding encoding)
{
    /* Leave room for a timekeeping counter on each kind of core. */
    if (encoder->event->encodings.count >= CTR_ENCODING_LIMIT - CTR_KIND_LIMIT)
        return ctr_misuse(encoder->error, "it adds up more than %d counters",
                          CTR_ENCODING_LIMIT - CTR_KIND_LIMIT);
    if (encoding.type == PERF_TYPE_SOFTWARE || encoding.type == PERF_TYPE_TRACEPOINT)
        encoding.pmu = NULL;
    if (encoder->is_named && ctr_is_on(&encoding, CTR_PMU_CORE) &&
        !ctr_is_architectural(&encoding) && !check_one_kind(encoder))
        return false;
    CTR_APPEND(encoder->pool, encoder->event->encodings) = encoding;
    return true;
}

static struct ctr_encoding blank_encoding(const struct ctr_pmu *pmu)
{
    return (struct ctr_encoding){.pmu = pmu, .type = pmu->type, .weight = 1};
}

static bool unknown(struct ctr_encoder *encoder, const char *name)
{
    ctr_error_set(encoder->error, CTR_UNKNOWN_NAME, true, "unknown event '%.200s'", name);
    if (ctr_after(name, "topdown-"))
        ctr_error_append(encoder->error, ", which VMs often lack; from Ice Lake on, --preset "
                                         "topdown-events does without it");
    return false;
}

static bool place(struct ctr_encoder *encoder, struct ctr_encoding *encoding, const char *field,
                  uint64_t value)
{
    if (encoder->pmu == &ctr_absent_core)
        return ctr_explain_no_pmu(encoder->catalog->machine, encoder->error);
    if (ctr_pmu_place(encoder->catalog->machine, encoder->pmu, field, value, encoding->config,
                      encoder->error))
        return true;
    /* If the kinds of core are mixed, that is why the driver lacks a table's field. */
    if (encoder->depth && encoder->pmu->role == CTR_PMU_CORE)
        check_one_kind(encoder);
    return false;
}

static void take_scale(struct ctr_encoder *encoder, const struct ctr_alias *alias,
                       struct ctr_encoding *encoding)
{
    if (encoder->depth == 0 && (alias->scale != 1 || alias->unit)) {
        encoder->event->scale = alias->scale;
        encoder->event->unit = alias->unit;
    } else if (!alias->unit && alias->scale > 1 && alias->scale < WEIGHT_LIMIT) {
        encoding->weight = (uint64_t)alias->scale; /* slots for each cycle, in a table's sum */
    }
}

/* perf's own terms, which are no fields of the PMU. */
static bool take_period(struct ctr_encoder *encoder, uint64_t period)
{
    if (!encoder->catalog->is_for_samples)
        return ctr_misuse(encoder->error, "period is for sampling; leave it out, or use cputop");
    encoder->event->period = period;
    return (period && period <= INT64_MAX) ||
           ctr_misuse(encoder->error, "period must be from 1 to 2^63 - 1");
}

static bool take_name(struct ctr_encoder *encoder, char *name)
{
    encoder->given_name = name ? ctr_trim(name) : "";
    return *encoder->given_name || ctr_misuse(encoder->error, "write name=WORD");
}

static bool apply_terms(struct ctr_encoder *encoder, const char *terms, bool in_alias,
                        struct ctr_encoding *encoding)
{
    char *rest = ctr_pool_copy(encoder->pool, terms);

    for (char *value; (value = strsep(&rest, ","));) {
        const char *field = ctr_trim(strsep(&value, "="));
        struct ctr_alias alias;
        uint64_t number = 1;

        if (!value && !in_alias &&
            ctr_pmu_alias(encoder->catalog->machine, encoder->pmu, field, &alias)) {
            encoder->is_named = true;
            if (!apply_terms(encoder, alias.fields, true, encoding))
                return false;
            take_scale(encoder, &alias, encoding);
            continue;
        }
        /* An alias may suggest a period, which the user did not ask for. */
        if (in_alias && strcmp(field, "period") == 0)
            continue;
        if (strcmp(field, "name") == 0) {
            if (!take_name(encoder, value))
                return false;
            continue;
        }
        /* An alias leaves a field as "?" for the user to fill. */
        if (value && in_alias && strcmp(value, "?") == 0) {
            if (!encoder->typed_terms ||
                !strcasestr(encoder->typed_terms, ctr_pool_printf(encoder->pool, "%s=", field)))
                return ctr_misuse(encoder->error,
                                  "it needs a value for '%s'; add %s=N after its name", field,
                                  field);
            continue;
        }
        if (value && !ctr_parse_count(ctr_trim(value), 0, &number))
            return ctr_misuse(encoder->error, "%s=%s needs a number, such as %s=0x1", field, value,
                              field);
        if (!(strcmp(field, "period") == 0 ? take_period(encoder, number)
                                           : place(encoder, encoding, field, number)))
            return false;
    }
    return true;
}

bool ctr_encode_terms(struct ctr_encoder *encoder, const char *terms)
{
    struct ctr_encoding encoding = blank_encoding(encoder->pmu);

    encoder->typed_terms = terms;
    return apply_terms(encoder, terms, false, &encoding) && add(encoder, encoding);
}

static bool encode_term(struct ctr_encoder *encoder, char *term)
{
    struct ctr_event *event = encoder->event;
    size_t first = event->encodings.count;
    char *star = strchr(term, '*');
    uint64_t weight = 1;

    if (star) {
        *star = '\0';
        if (!ctr_parse_count(ctr_trim(term), 10, &weight) || !weight || weight > WEIGHT_LIMIT)
            return ctr_misuse(encoder->error, "'%s' before '*' must be a whole number from 1 to %d",
                              term, WEIGHT_LIMIT);
        term = star + 1;
    }
    struct ctr_event_spec spec = ctr_event_spec_for(encoder->pool, ctr_trim(term));
    if (spec.precision)
        return ctr_misuse(encoder->error, "its definition may not ask for precision with p");
    event->mode = 0;
    if (!(strchr(spec.name, '=') && !strchr(spec.name, ':') ? ctr_encode_terms(encoder, spec.name)
                                                            : ctr_encode_name(encoder, spec.name)))
        return false;
    if (spec.suffix_mode)
        event->mode = spec.suffix_mode;
    for (size_t i = first; i < event->encodings.count; i++)
        event->encodings.items[i].weight *= weight;
    return true;
}

bool ctr_encode_sum(struct ctr_encoder *encoder, const char *sum)
{
    char *rest = ctr_pool_copy(encoder->pool, sum);
    bool encoded = ++encoder->depth <= DEPTH_LIMIT ||
                   ctr_misuse(encoder->error, "its definition leads back to itself");

    for (char *term, *first = rest; encoded && (term = strsep(&rest, "+"));) {
        enum ctr_mode mode = encoder->event->mode;

        encoded = encode_term(encoder, term) &&
                  (term == first || encoder->event->mode == mode ||
                   ctr_misuse(encoder->error,
                              "its terms differ in :u or :k; use a formula to add those"));
    }
    encoder->depth--;
    return encoded;
}

static bool encode_zero(struct ctr_encoder *encoder)
{
    encoder->event->skips_a_kind = true;
    return add(encoder, ctr_timekeeper(encoder->catalog->machine, encoder->pmu));
}

static bool encode_entry(struct ctr_encoder *encoder, const struct ctr_entry *entry)
{
    const char *preset = ctr_after(entry->value, "none");

    if (strcmp(entry->value, "0") == 0)
        return encode_zero(encoder);
    if (!preset || (*preset && *preset != ' ' && *preset != '\t')) {
        bool encoded = ctr_encode_sum(encoder, entry->value);

        /* The name that was typed is known, so its nearest matches would not help. */
        if (!encoded && encoder->error->code == CTR_UNKNOWN_NAME && check_one_kind(encoder)) {
            encoder->error->code = CTR_NO_SUCH_COUNTER;
            ctr_error_prepend(encoder->error, "its definition needs the ");
        }
        return encoded;
    }
    ctr_error_set(encoder->error, CTR_NO_SUCH_COUNTER, true, "no equivalent is known on this CPU");
    if (*preset)
        encoder->nearest_preset = preset + strspn(preset, " \t");
    return false;
}

static bool encode_generic(struct ctr_encoder *encoder, const struct ctr_generic *generic)
{
    struct ctr_machine *machine = encoder->catalog->machine;
    struct ctr_alias alias;

    encoder->is_named = true;
    if (!encoder->needs_fields || generic->type == PERF_TYPE_SOFTWARE ||
        encoder->pmu == &ctr_absent_core)
        return add(encoder,
                   ctr_generic_encoding(machine, encoder->pmu, generic->type, generic->config));
    if (generic->sysfs_alias && ctr_pmu_alias(machine, encoder->pmu, generic->sysfs_alias, &alias))
        return ctr_encode_terms(encoder, alias.name);
    return ctr_misuse(encoder->error, "the kernel keeps its encoding to itself, so it takes no "
                                      "attributes; use the vendor's name for it (see --list)");
}

/* perf's rNNN is a whole config. A bare number is an event code, as on Solaris, if it fits one. */
static bool is_raw(struct ctr_encoder *encoder, const char *name, struct ctr_encoding *encoding)
{
    const char *digits = ctr_after(name, "r");
    uint64_t code;

    *encoding = blank_encoding(encoder->pmu);
    if (digits)
        return ctr_parse_count(digits, 16, &encoding->config[0]);
    if (!ctr_parse_count(name, 0, &code))
        return false;
    if (encoder->pmu->role != CTR_PMU_CORE || !place(encoder, encoding, "event", code))
        encoding->config[0] = code;
    return true;
}

/* The sources that cost most to ask come last. */
static bool encode_vendor_name(struct ctr_encoder *encoder, const char *name)
{
    struct ctr_machine *machine = encoder->catalog->machine;
    const ctr_vendor_events *events = ctr_catalog_vendor_events(encoder->catalog, encoder->error);
    struct ctr_encoding encoding;

    if (!events)
        return false;
    CTR_EACH (event, *events)
        if (strcasecmp(event->name, name) == 0 &&
            ctr_vendor_event_is_for(event, encoder->pmu, &encoder->catalog->tables))
            return ctr_encode_terms(encoder, event->fields);
    if (ctr_pfm_encode(machine, encoder->pmu, name, &encoding, encoder->error))
        return add(encoder, encoding);
    return encoder->error->code == ENOENT ? unknown(encoder, name) : false;
}

static bool encode_tracepoint_or_vendor_name(struct ctr_encoder *encoder, const char *name)
{
    struct ctr_encoding encoding = {.type = PERF_TYPE_TRACEPOINT, .weight = 1};
    struct ctr_generic generic;
    struct ctr_error tracing;

    if (ctr_tracepoint_id(encoder->catalog->machine, name, &encoding.config[0], &tracing))
        return add(encoder, encoding);
    if (encode_vendor_name(encoder, name))
        return true;
    if (ctr_generic_find(ctr_pool_copy_n(encoder->pool, name, strcspn(name, ":")), &generic))
        return ctr_misuse(encoder->error, "it takes only :u and :k after its name%s",
                          encoder->catalog->is_for_samples ? ", and :p to :ppp or :P" : "");
    /* Tracepoints are written in lower case, and vendors' names mostly are not. */
    if (encoder->error->code == CTR_UNKNOWN_NAME && tracing.code != ENOENT && *name >= 'a')
        *encoder->error = tracing;
    return false;
}

bool ctr_encode_name(struct ctr_encoder *encoder, const char *name)
{
    bool is_core = encoder->pmu->role == CTR_PMU_CORE;
    struct ctr_encoding encoding;
    struct ctr_generic generic;
    struct ctr_alias alias;

    if (is_core && ctr_generic_find(name, &generic))
        return encode_generic(encoder, &generic);
    if (is_raw(encoder, name, &encoding))
        return is_core && !encoding.config[0] && !encoder->needs_fields && !ctr_after(name, "r")
                   ? ctr_misuse(encoder->error, "0 is no event code; write r0 if you mean it")
                   : add(encoder, encoding);
    encoder->is_named = true;
    if (is_core) {
        const struct ctr_tables *tables = ctr_catalog_tables(encoder->catalog, encoder->error);
        const struct ctr_entry *entry =
            tables ? ctr_tables_event(tables, encoder->pmu, name) : NULL;

        if (!tables || entry)
            return tables && encode_entry(encoder, entry);
    }
    if (ctr_pmu_alias(encoder->catalog->machine, encoder->pmu, name, &alias))
        return ctr_encode_terms(encoder, alias.name);
    if (encoder->is_sysfs_only)
        return unknown(encoder, name);
    if (is_core && strchr(name, ':') && !strstr(name, "::"))
        return encode_tracepoint_or_vendor_name(encoder, name);
    return encode_vendor_name(encoder, name);
}
