#include "event/spec.h"

#include "base/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    SPEC_LIMIT = 65536,
    EVERY_COLUMN = -1
};

/* These are attributes even with no value. Any other word needs one to be an attribute. */
static const char *const bare_attributes[] = {"sys", "nouser", "edge",  "pc",
                                              "inv", "cmask",  "umask", "anythr"};

struct setting {
    const char *token, *field;
    int column;
    uint64_t value;
};

typedef CTR_LIST(struct setting) settings;

/* perf's u, k, p and P, or libpfm4's u=1. */
static bool take_modifiers(const char *text, size_t length, struct ctr_event_spec *spec)
{
    if (length == 3 && strncmp(text + 1, "=1", 2) == 0)
        length = 1;
    if (!length || strspn(text, "ukpP") < length)
        return false;
    for (const char *letter = text; letter < text + length; letter++) {
        spec->suffix_mode |= *letter == 'u' ? CTR_USER : *letter == 'k' ? CTR_KERNEL : 0;
        spec->precision += *letter == 'p';
        spec->precision |= *letter == 'P' ? CTR_BEST_PRECISION : 0;
    }
    return true;
}

struct ctr_event_spec ctr_event_spec_for(struct ctr_pool *pool, const char *key)
{
    char *name = ctr_pool_copy(pool, key), *slash = strrchr(name, '/');
    struct ctr_event_spec spec = {.key = key, .name = name};

    if (slash && slash != strchr(name, '/') && take_modifiers(slash + 1, strlen(slash + 1), &spec))
        slash[1] = '\0';
    for (char *colon = slash ? slash : name; (colon = strchr(colon, ':'));) {
        char *end = strchrnul(colon + 1, ':');

        if (take_modifiers(colon + 1, (size_t)(end - colon - 1), &spec))
            memmove(colon, end, strlen(end) + 1);
        else
            colon++;
    }
    return spec;
}

/* Splits WORD[N][=VALUE]. False if the token has another form. */
static bool split_setting(struct ctr_pool *pool, const char *token, struct setting *setting,
                          const char **value)
{
    const char *digits = token;

    while (isalpha((unsigned char)*digits) || *digits == '_')
        digits++;
    const char *end = digits + strspn(digits, "0123456789");
    if (digits == token || (*end && *end != '='))
        return false;

    const char *field = ctr_lower(ctr_pool_copy_n(pool, token, (size_t)(digits - token)));
    int column = end - digits > 6 ? CTR_EVENT_LIMIT : (int)strtol(digits, NULL, 10);
    *setting = (struct setting){token, field, end == digits ? EVERY_COLUMN : column, 1};
    *value = *end ? end + 1 : NULL;
    return true;
}

static bool add_event_spec(struct ctr_pool *pool, ctr_event_specs *specs, const char *key,
                           int column, struct ctr_error *error)
{
    size_t place = specs->count;

    if (column == EVERY_COLUMN)
        column = place ? specs->items[place - 1].column + 1 : 0;
    if (column >= CTR_EVENT_LIMIT)
        return ctr_misuse(error,
                          "a set holds at most %d events, pic0 to pic%d; use several -c options",
                          CTR_EVENT_LIMIT, CTR_EVENT_LIMIT - 1);
    if (!*key)
        return ctr_misuse(error, "pic%d has no event; write it as pic%d=cycles", column, column);
    CTR_EACH (spec, *specs)
        if (spec->column == column)
            return ctr_misuse(error, "pic%d is given twice; give '%s' another number", column, key);

    CTR_RESERVE(pool, specs->items, ++specs->count);
    for (; place && specs->items[place - 1].column > column; place--)
        specs->items[place] = specs->items[place - 1];
    specs->items[place] = ctr_event_spec_for(pool, key);
    specs->items[place].column = column;
    return true;
}

static bool parse_token(struct ctr_pool *pool, const char *token, ctr_event_specs *specs,
                        settings *found, struct ctr_error *error)
{
    struct setting setting;
    const char *value;

    if (!*token)
        return ctr_misuse(error, "there is an empty item; list events between single commas, such "
                                 "as cycles,instructions");
    if (strpbrk(token, "{}"))
        return ctr_misuse(error, "braces may only enclose a whole spec; give each group its own "
                                 "-c, and each event its own :u or :k");
    if (!split_setting(pool, token, &setting, &value) ||
        (!value && !ctr_names_have(&CTR_NAMES(bare_attributes), setting.field)))
        return add_event_spec(pool, specs, token, EVERY_COLUMN, error);
    if (strcmp(setting.field, "pic") == 0 && value) {
        if (setting.column == EVERY_COLUMN)
            return ctr_misuse(error, "bad token '%s': pic needs a number, such as pic0=%s", token,
                              value);
        return add_event_spec(pool, specs, value + strspn(value, " \t"), setting.column, error);
    }
    if (value && !ctr_parse_count(value, 0, &setting.value))
        return ctr_misuse(
            error,
            "bad token '%s': write picN=EVENT, or give an attribute a number, such as umask=0x1",
            token);
    if (found->count == CTR_EVENT_LIMIT * CTR_LENGTH(bare_attributes))
        return ctr_misuse(error, "there are too many attributes");
    CTR_APPEND(pool, *found) = setting;
    return true;
}

static bool apply_setting(struct ctr_pool *pool, const struct setting *setting,
                          ctr_event_specs *specs, struct ctr_error *error)
{
    bool is_shared = setting->column == EVERY_COLUMN, applied = false;

    CTR_EACH (spec, *specs) {
        if (!is_shared && spec->column != setting->column)
            continue;
        applied = true;
        if (strcmp(setting->field, "sys") == 0)
            spec->sys = setting->value;
        else if (strcmp(setting->field, "nouser") == 0)
            spec->nouser = setting->value;
        else
            CTR_APPEND(pool, spec->attributes) = (struct ctr_attribute){
                strcmp(setting->field, "anythr") == 0 ? "any" : setting->field, setting->value,
                is_shared};
    }
    return applied || ctr_misuse(error, "bad token '%s': the set has no pic%d for it to apply to",
                                 setting->token, setting->column);
}

bool ctr_spec_parse(struct ctr_pool *pool, const char *text, ctr_event_specs *specs,
                    struct ctr_error *error)
{
    settings found = {0};

    *specs = (ctr_event_specs){0};
    if (strlen(text) > SPEC_LIMIT)
        return ctr_misuse(error, "a spec may be at most %d characters long", SPEC_LIMIT);

    char *rest = ctr_trim(ctr_pool_copy(pool, text));
    size_t length = strlen(rest);
    /* perf's braces ask for a group, which a set is anyway. */
    if (length > 1 && rest[0] == '{' && rest[length - 1] == '}') {
        rest[length - 1] = '\0';
        rest++;
    }
    while (rest)
        if (!parse_token(pool, ctr_next_item(&rest), specs, &found, error))
            return false;
    if (!specs->count)
        return ctr_misuse(error, "it names no event; add one, such as cycles or page-faults");

    /* A counter's own attributes go last, so that they win over the set's. */
    for (int shared = 1; shared >= 0; shared--)
        CTR_EACH (setting, found)
            if ((setting->column == EVERY_COLUMN) == shared &&
                !apply_setting(pool, setting, specs, error))
                return false;
    return true;
}
