/* One event of a vendor's JSON, in the terms of sysfs. */
#include "event/vendor.h"

#include "base/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

struct translation {
    const char *json, *sysfs;
};

static const struct translation plain_fields[] = {
    {"CounterMask", "cmask"},
    {"Invert", "inv"},
    {"EdgeDetect", "edge"},
    {"AnyThread", "any"},
    {"Equal", "eq"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"RdWrMask", "rdwrmask"},
    {"NodeType", "type"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
};

/* Any other unit is uncore_ and its name, unless it is a PMU's name already. */
static const struct translation units[] = {
    {"CBO", "uncore_cbox"},
    {"HAC_CBO", "uncore_hac_cbo"},
    {"QPI LL", "uncore_qpi"},
    {"UPI LL", "uncore_upi"},
    {"SBO", "uncore_sbox"},
    {"iMPH-U", "uncore_arb"},
    {"MCHBM", "uncore_hbm"},
    {"L3PMC", "amd_l3"},
    {"DFPMC", "amd_df"},
    {"UMCPMC", "amd_umc"},
    {"cpu_core", "cpu_core"},
    {"cpu_atom", "cpu_atom"},
    {"cpu_lowpower", "cpu_lowpower"},
    {"ali_drw", "ali_drw"},
    {"arm_cmn", "arm_cmn"},
    {"imx8_ddr", "imx8_ddr"},
    {"imx9_ddr", "imx9_ddr"},
};

static const struct {
    uint64_t address;
    const char *field;
} registers[] = {
    {0x1a6, "offcore_rsp"}, {0x1a7, "offcore_rsp"}, {0x3f6, "ldlat"}, {0x3f7, "frontend"}};

struct reader {
    const json_t *entry;
    const char *bad_key;
    struct ctr_buffer fields;
};

static const char *text_of(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));

    return text ? text : "";
}

/* Absent is 0. Of a list of alternatives, the first will do. */
static uint64_t number_of(struct reader *reader, const char *key)
{
    const json_t *value = json_object_get(reader->entry, key);
    char first[32] = "";
    uint64_t number = 0;

    if (json_is_integer(value))
        return (uint64_t)json_integer_value(value);
    if (sscanf(text_of(reader->entry, key), " %31[^, ]", first) == 1 &&
        strcmp(first, "null") != 0 &&
        !ctr_parse_count(first, ctr_after(first, "0x") ? 16 : 10, &number))
        reader->bad_key = key;
    return number;
}

static void add_field(struct reader *reader, const char *field, uint64_t value)
{
    if (value || !reader->fields.length)
        ctr_buffer_printf(&reader->fields, "%s%s=%#" PRIx64, reader->fields.length ? "," : "",
                          field, value);
}

static const char *pmu_of_unit(struct ctr_pool *pool, const char *unit)
{
    for (size_t i = 0; i < CTR_LENGTH(units); i++)
        if (strcasecmp(unit, units[i].json) == 0)
            return units[i].sysfs;
    return ctr_lower(ctr_pool_printf(pool, "uncore_%s", unit));
}

static void add_code(struct reader *reader, bool is_core)
{
    uint64_t code = number_of(reader, "EventCode") | number_of(reader, "ExtSel") << 8;
    uint64_t umask = number_of(reader, "UMask");

    /* Where Intel gives port and channel masks, UMaskExt repeats them. */
    if (!number_of(reader, "PortMask") && !number_of(reader, "FCMask"))
        umask |= number_of(reader, "UMaskExt") << 8;
    /* Fixed counters have no code. The kernel takes two by equivalent codes, uncore's as 0xff. */
    if (is_core && code == 0 && (umask == 1 || umask == 2) &&
        strcasestr(text_of(reader->entry, "Counter"), "fixed")) {
        code = umask == 1 ? 0xc0 : 0x3c;
        umask = 0;
    } else if (!is_core && strcasecmp(text_of(reader->entry, "Counter"), "FIXED") == 0) {
        code = 0xff;
        umask = 0;
    }
    if (json_object_get(reader->entry, "ConfigCode"))
        add_field(reader, "config", number_of(reader, "ConfigCode"));
    else if (json_object_get(reader->entry, "EventidCode"))
        add_field(reader, "eventid", number_of(reader, "EventidCode"));
    else
        add_field(reader, "event", code);
    add_field(reader, "umask", umask);
}

/* False if the event needs a register or a filter that perf has no field for. */
static bool add_filters(struct reader *reader)
{
    const char *filter = text_of(reader->entry, "Filter");
    uint64_t address = number_of(reader, "MSRIndex"), value = number_of(reader, "FILTER_VALUE");

    if (strchr(filter, '='))
        ctr_buffer_printf(&reader->fields, ",%s", filter);
    if (value && strcasecmp(filter, "Filter1") != 0)
        return false;
    add_field(reader, "config1", value << 32);
    for (size_t i = 0; i < CTR_LENGTH(registers); i++) {
        if (registers[i].address == address) {
            add_field(reader, registers[i].field, number_of(reader, "MSRValue"));
            return true;
        }
    }
    return address == 0;
}

bool ctr_vendor_translate(struct ctr_pool *pool, const json_t *entry,
                          struct ctr_vendor_event *event, struct ctr_error *error)
{
    const char *name = text_of(entry, "EventName"), *unit = text_of(entry, "Unit");
    struct reader reader = {.entry = entry};

    *event = (struct ctr_vendor_event){.unit = *unit ? pmu_of_unit(pool, unit) : NULL};
    /* Intel's codes for free-running counters are not the kernel's; sysfs names those. */
    if (!*name || strcasecmp(text_of(entry, "CounterType"), "FREERUN") == 0)
        return true;
    add_code(&reader, !event->unit || ctr_after(event->unit, "cpu_"));
    for (size_t i = 0; i < CTR_LENGTH(plain_fields); i++)
        add_field(&reader, plain_fields[i].sysfs, number_of(&reader, plain_fields[i].json));
    if (add_filters(&reader)) {
        const char *brief = text_of(entry, "BriefDescription");

        event->name = ctr_pool_copy(pool, name);
        event->description =
            ctr_pool_copy(pool, *brief ? brief : text_of(entry, "PublicDescription"));
        event->fields = ctr_pool_copy(pool, ctr_buffer_text(&reader.fields));
    }
    ctr_buffer_free(&reader.fields);
    return !reader.bad_key || ctr_misuse(error, "%s of %s is '%s', which is not a number",
                                         reader.bad_key, name, text_of(entry, reader.bad_key));
}
