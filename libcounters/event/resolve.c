#include "event/resolve.h"

#include "event/encode.h"
#include "event/generic.h"
#include "machine/access.h"
#include "machine/identity.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <strings.h>

void ctr_event_skip_kind(struct ctr_machine *machine, struct ctr_pool *pool,
                         struct ctr_event *event, const struct ctr_pmu *core)
{
    size_t kept = 0;

    CTR_EACH (encoding, event->encodings)
        if (encoding->pmu != core)
            event->encodings.items[kept++] = *encoding;
    event->encodings.count = kept;
    CTR_APPEND(pool, event->encodings) = ctr_timekeeper(machine, core);
}

typedef bool encoding_method(struct ctr_encoder *encoder, const char *text);

/* A name that some kinds of core know is counted on those. */
static bool encode_on_every_kind(struct ctr_encoder *encoder, encoding_method *encode,
                                 const char *text)
{
    struct ctr_machine *machine = encoder->catalog->machine;
    const ctr_pmus *cores = ctr_core_pmus(machine);
    struct ctr_event *event = encoder->event;
    struct ctr_error clearest = {0};
    bool known = false;

    encoder->pmu = &ctr_absent_core;
    if (!cores->count)
        return encode(encoder, text);
    CTR_EACH (core, *cores) {
        encoder->pmu = *core;
        if (encode(encoder, text)) {
            if (!ctr_event_is_hardware(event))
                return true;
            known = true;
            continue;
        }
        if (encoder->error->code != CTR_UNKNOWN_NAME && encoder->error->code != CTR_NO_SUCH_COUNTER)
            return false;
        if (clearest.code != CTR_NO_SUCH_COUNTER)
            clearest = *encoder->error;
        ctr_event_skip_kind(machine, encoder->pool, event, *core);
        event->lacks_a_kind = true;
    }
    if (!known) {
        *encoder->error = clearest;
        *event = (struct ctr_event){.key = event->key};
    }
    return known;
}

/* Between the slashes may also stand any name that the PMU knows. */
static bool encode_terms_or_name(struct ctr_encoder *encoder, const char *text)
{
    struct ctr_alias alias;

    if (strpbrk(text, "=,") || ctr_pmu_alias(encoder->catalog->machine, encoder->pmu, text, &alias))
        return ctr_encode_terms(encoder, text);
    return ctr_encode_name(encoder, text);
}

static bool unknown_pmu(struct ctr_encoder *encoder, const char *name)
{
    const ctr_pmus *all = ctr_all_pmus(encoder->catalog->machine);

    CTR_EACH (pmu, *all)
        if (ctr_is_instance_of((*pmu)->name, name))
            return ctr_misuse(encoder->error,
                              "%s is several PMUs; name one, such as %s, or use busstat -w %s",
                              name, (*pmu)->name, name);
    return ctr_fail(encoder->error, ENOENT,
                    "this machine has no PMU named '%.100s'; see --doctor for those that it has",
                    name);
}

/* perf's pmu/terms/ */
static bool encode_with_pmu(struct ctr_encoder *encoder, const struct ctr_pmu *uncore,
                            const char *text)
{
    struct ctr_machine *machine = encoder->catalog->machine;
    char *rest = ctr_pool_copy(encoder->pool, text);
    const char *pmu_name = strsep(&rest, "/"), *terms = strsep(&rest, "/");

    if (!rest || *rest || !*terms)
        return ctr_misuse(
            encoder->error,
            "write it as PMU/FIELD=VALUE,.../ with only u, k or p after the last slash");
    if (uncore && !ctr_is_instance_of(uncore->name, pmu_name))
        return ctr_misuse(encoder->error, "this device's PMU is %s, not %s", uncore->name,
                          pmu_name);
    if (strcasecmp(pmu_name, "cpu") == 0)
        return encode_on_every_kind(encoder, encode_terms_or_name, terms);
    encoder->pmu = uncore ? uncore : ctr_pmu_named(machine, pmu_name);
    if (!encoder->pmu)
        return unknown_pmu(encoder, pmu_name);
    if (!encode_terms_or_name(encoder, terms))
        return false;

    const ctr_pmus *cores = ctr_core_pmus(machine);
    CTR_EACH (core, *cores)
        if (*core != encoder->pmu && ctr_event_is_hardware(encoder->event))
            ctr_event_skip_kind(machine, encoder->pool, encoder->event, *core);
    return true;
}

/* A name that no core knows may be one other PMU's, as msr's tsc is. */
static bool encode_elsewhere(struct ctr_encoder *encoder, const char *name)
{
    struct ctr_machine *machine = encoder->catalog->machine;
    const ctr_pmus *all = ctr_all_pmus(machine);
    const struct ctr_pmu *owner = NULL;
    struct ctr_encoding encoding;
    struct ctr_error ignored;
    struct ctr_alias alias;

    CTR_EACH (pmu, *all) {
        if ((*pmu)->role == CTR_PMU_CORE || !ctr_pmu_alias(machine, *pmu, name, &alias))
            continue;
        if (owner)
            return ctr_misuse(encoder->error,
                              "several PMUs have it; name one, as in %s/%s/, or use busstat",
                              owner->name, name);
        owner = *pmu;
    }
    if (!owner && ctr_pfm_encode(machine, NULL, name, &encoding, &ignored)) {
        if (!strstr(name, "::"))
            return ctr_misuse(encoder->error,
                              "it is an event of uncore devices; use busstat -w %s,pic0=%s",
                              encoding.pmu->name, name);
        owner = encoding.pmu;
    }
    encoder->pmu = owner;
    return owner && ctr_encode_name(encoder, name);
}

static bool encode_event_spec(struct ctr_encoder *encoder, const struct ctr_pmu *uncore,
                              const char *name)
{
    struct ctr_generic generic;

    if (strchr(name, '/'))
        return encode_with_pmu(encoder, uncore, name);
    encoder->pmu = uncore ? uncore : &ctr_absent_core;
    /* A software event needs no search for the core PMUs, which would slow a launch. */
    if (uncore || (ctr_generic_find(name, &generic) && generic.type == PERF_TYPE_SOFTWARE))
        return ctr_encode_name(encoder, name);
    return encode_on_every_kind(encoder, ctr_encode_name, name) ||
           (encoder->error->code == CTR_UNKNOWN_NAME && encode_elsewhere(encoder, name));
}

static bool apply_attributes(struct ctr_machine *machine, const struct ctr_event_spec *spec,
                             struct ctr_event *event, struct ctr_error *error)
{
    CTR_EACH (attribute, spec->attributes) {
        CTR_EACH (encoding, event->encodings) {
            bool is_kernels = !encoding->pmu || encoding->pmu->role == CTR_PMU_KERNEL;

            if (is_kernels && !attribute->is_shared)
                return ctr_misuse(error, "the kernel's own events take no %s", attribute->field);
            if (is_kernels || !encoding->weight)
                continue;
            if (encoding->pmu == &ctr_absent_core)
                return ctr_explain_no_pmu(machine, error);
            if (!ctr_pmu_place(machine, encoding->pmu, attribute->field, attribute->value,
                               encoding->config, error))
                return false;
        }
    }
    return true;
}

/* Intel's top-down metrics are pseudo-events: code 0, with unit masks from 0x80 up. */
static void mark_topdown_metrics(struct ctr_machine *machine, struct ctr_event *event)
{
    struct ctr_alias slots;

    CTR_EACH (encoding, event->encodings)
        encoding->needs_slots = ctr_is_on(encoding, CTR_PMU_CORE) &&
                                encoding->type == encoding->pmu->type &&
                                (encoding->config[0] & 0xf0ff) == 0x8000 &&
                                ctr_pmu_alias(machine, encoding->pmu, "slots", &slots);
}

bool ctr_check_modeless(const struct ctr_event_spec *spec, struct ctr_error *error)
{
    if (spec->suffix_mode ? spec->suffix_mode == CTR_BOTH_MODES : !spec->nouser)
        return true;
    return ctr_misuse(error, "it cannot tell user mode from kernel mode; %s",
                      spec->suffix_mode ? "leave out the :u or :k"
                                        : "give nouser only to other events, as in nouser0");
}

static bool choose_precision(const struct ctr_catalog *catalog, const struct ctr_event_spec *spec,
                             struct ctr_event *event, struct ctr_error *error)
{
    if (spec->precision && !catalog->is_for_samples)
        return ctr_misuse(
            error, "p asks for precise samples, and a count has none; leave it out, or use cputop");
    event->precision = spec->precision;
    return spec->precision <= CTR_HIGHEST_PRECISION || spec->precision == CTR_BEST_PRECISION ||
           ctr_misuse(error, "write the precision as :p, :pp, :ppp or :P");
}

static bool choose_mode(const struct ctr_catalog *catalog, const struct ctr_event_spec *spec,
                        struct ctr_event *event, struct ctr_error *error)
{
    bool is_hardware = ctr_event_is_hardware(event);

    CTR_EACH (encoding, event->encodings)
        if (is_hardware && !encoding->pmu)
            return ctr_misuse(
                error,
                "it adds the kernel's own events to hardware events; use a formula for that");
    event->is_mode_fixed = true;
    /* A clock's count knows no modes, but its samples do. */
    if (!ctr_event_has_modes(event) && !(catalog->is_for_samples && ctr_event_is_clock(event))) {
        struct ctr_event_spec implied = *spec;

        implied.suffix_mode = spec->suffix_mode ? spec->suffix_mode : event->mode;
        event->mode = CTR_BOTH_MODES;
        return ctr_check_modeless(&implied, error);
    }
    if (spec->suffix_mode || event->mode)
        event->mode = spec->suffix_mode ? spec->suffix_mode : event->mode;
    else if (spec->nouser && !spec->sys && is_hardware)
        return ctr_misuse(
            error, "nouser without sys counts nothing; write sys,nouser for kernel mode only");
    else if (spec->nouser || spec->sys)
        event->mode = spec->nouser ? CTR_KERNEL : CTR_BOTH_MODES;
    else
        event->is_mode_fixed = false;
    if (!event->is_mode_fixed)
        event->mode = is_hardware && !spec->is_optional ? CTR_USER : CTR_BOTH_MODES;
    return true;
}

/* Vendors' names have colons too, but are mostly in capitals. */
static bool looks_like_tracepoint(const char *name)
{
    return strchr(name, ':') && !strstr(name, "::") && !isupper((unsigned char)*name);
}

/* perf makes these figures itself, with no counter. */
static const char *advice_on_tool_event(const char *name)
{
    if (strcasecmp(name, "duration_time") == 0)
        return "every row has its time, which a --metric calls seconds";
    if (strcasecmp(name, "user_time") == 0 || strcasecmp(name, "system_time") == 0)
        return "cputrack --summary shows it, and task-clock counts both times together";
    return NULL;
}

static void explain(const struct ctr_encoder *encoder, const struct ctr_pmu *uncore,
                    const struct ctr_event_spec *spec)
{
    struct ctr_catalog *catalog = encoder->catalog;
    struct ctr_error *error = encoder->error;
    const char *advice = advice_on_tool_event(spec->name);

    if (advice) {
        ctr_error_set(error, error->code, true, "'%s' is a figure of perf's own, and no event; %s",
                      spec->name, advice);
        return;
    }
    if (error->code != CTR_UNKNOWN_NAME) {
        ctr_error_prepend(error, "cannot count '%.200s': ", spec->key);
        if (error->code == CTR_NO_SUCH_COUNTER && encoder->nearest_preset)
            ctr_error_append(error, "; the nearest is --preset %s", encoder->nearest_preset);
        else if (error->code == CTR_NO_SUCH_COUNTER)
            ctr_error_append(error, "; see --list");
        return;
    }
    ctr_catalog_suggest(catalog, uncore, spec->name, error);
    if (!uncore && looks_like_tracepoint(spec->name)) {
        ctr_error_append(error, "; %s; see --list",
                         strpbrk(spec->name, CTR_WILDCARDS)
                             ? "wildcards work only in -c, and must match a tracepoint"
                             : "this kernel has no such tracepoint");
        return;
    }
    if (!uncore && catalog->mixed_kinds) {
        ctr_error_append(error, "; %s", catalog->mixed_kinds);
        return;
    }
    if (!ctr_machine_is_live(catalog->machine))
        ctr_error_append(error, "; libpfm4's names need the live machine");
    if (catalog->map_files.count && !catalog->vendor_events.count)
        ctr_error_append(error, "; %s has no table for this CPU, %s", catalog->map_files.items[0],
                         ctr_identity(catalog->machine)->key);
    if (!uncore && !ctr_core_pmus(catalog->machine)->count)
        ctr_error_append(error, "; vendors' names need a hardware PMU, and this machine has none");
    if (!uncore)
        ctr_error_append(error, "; see --list%s",
                         ctr_core_pmus(catalog->machine)->count && !catalog->map_files.count
                             ? ", or add the vendor's names with --event-dir"
                             : "");
}

bool ctr_resolve(struct ctr_catalog *catalog, struct ctr_pool *pool, const struct ctr_pmu *uncore,
                 const struct ctr_event_spec *spec, struct ctr_event *event,
                 struct ctr_error *error)
{
    struct ctr_encoder encoder = {.catalog = catalog,
                                  .pool = pool,
                                  .event = event,
                                  .needs_fields = spec->attributes.count,
                                  .error = error};

    *event = (struct ctr_event){.key = spec->key};
    bool resolved = encode_event_spec(&encoder, uncore, spec->name) &&
                    apply_attributes(catalog->machine, spec, event, error) &&
                    choose_mode(catalog, spec, event, error) &&
                    choose_precision(catalog, spec, event, error);
    event->column = spec->column;
    event->is_optional = spec->is_optional;
    if (resolved) {
        /* A formula finds its inputs by the text that it has for them. */
        if (encoder.given_name && spec->column >= 0)
            event->key = encoder.given_name;
        mark_topdown_metrics(catalog->machine, event);
        return true;
    }
    if (!spec->is_optional) {
        explain(&encoder, uncore, spec);
        return false;
    }
    if (error->code == CTR_NO_SUCH_COUNTER && !ctr_core_pmus(catalog->machine)->count)
        ctr_explain_no_pmu(catalog->machine, error);
    event->encodings.count = 0;
    event->mode = spec->suffix_mode ? spec->suffix_mode : CTR_BOTH_MODES;
    event->missing = ctr_pool_copy(pool, error->message);
    return true;
}
