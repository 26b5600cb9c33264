/* Names for the lines of /proc/interrupts that are the same on every architecture. */
#include "machine/interrupts.h"

#include "base/parse.h"

#include <ctype.h>
#include <strings.h>

enum {
    NAME_LIMIT = 40
};

/* By prefix of the description. Any other line is named after its description. */
static const struct {
    const char *description, *key;
} usual_names[] = {
    {"Local timer", "timer"},           {"Non-maskable", "nmi"},
    {"TLB shootdown", "tlb-shootdown"}, {"Rescheduling", "ipi-reschedule"},
    {"Function call", "ipi-call"},      {"IRQ work", "ipi-work"},
    {"Timer broadcast", "ipi-timer"},   {"CPU wake", "ipi-wake"},
    {"Performance monitoring", "pmi"},
};

static const char *slug(struct ctr_pool *pool, const char *prefix, const char *words)
{
    char *key = ctr_pool_printf(pool, "%s%.*s", prefix, NAME_LIMIT, words),
         *suffix = strcasestr(key, " interrupt"), *end = key;

    if (suffix && !strchr(suffix + 1, ' '))
        *suffix = '\0';
    for (const char *letter = key; *letter; letter++) {
        if (isalnum((unsigned char)*letter) || *letter == '_')
            *end++ = (char)tolower((unsigned char)*letter);
        else if (end > key && end[-1] != '-')
            *end++ = '-';
    }
    end[end > key && end[-1] == '-' ? -1 : 0] = '\0';
    return key;
}

static bool is_trigger(const char *word, size_t length)
{
    static const char *const endings[] = {"edge", "level", "fasteoi"};

    for (size_t i = 0; i < CTR_LENGTH(endings); i++) {
        size_t ending = strlen(endings[i]);

        if (length >= ending && strncasecmp(word + length - ending, endings[i], ending) == 0 &&
            (length == ending || word[length - ending - 1] == '-'))
            return true;
    }
    return false;
}

/* The devices follow the chip, its own number for the IRQ and the trigger. Only the chip is sure to
 * be there. */
static const char *devices_of(const char *description)
{
    const char *after_chip = description + strcspn(description, " \t");

    /* A chip's own name can end like a trigger, as ARMCTRL-level does. */
    for (const char *word = after_chip; *word; word += strspn(word, " \t")) {
        size_t length = strcspn(word, " \t");
        bool was_trigger = is_trigger(word, length);

        word += length;
        if (was_trigger)
            return word + strspn(word, " \t");
    }
    return *after_chip ? after_chip + strspn(after_chip, " \t") : description;
}

static const char *device_key(struct ctr_pool *pool, const struct ctr_irq_line *line)
{
    const char *devices = devices_of(line->description);
    char *key = ctr_pool_printf(pool, "irq-%.20s%s%.*s", line->label, *devices ? ":" : "",
                                NAME_LIMIT, devices),
         *end = key;

    /* One word, with no comma, so that it can stand in a column and in a list. */
    for (const char *letter = key; *letter; letter++) {
        if (*letter == ',')
            *end++ = '+';
        else if (*letter > ' ' && *letter <= '~')
            *end++ = *letter;
        else if (end[-1] != '+' && end[-1] != '_')
            *end++ = '_';
    }
    *end = '\0';
    return key;
}

const char *ctr_irq_key(struct ctr_pool *pool, const struct ctr_irq_line *line, bool is_soft)
{
    const char *words = line->description, *bracket = *words == '[' ? strchr(words, ']') : NULL;

    if (is_soft)
        return slug(pool, "softirq-", line->label);
    if (isdigit((unsigned char)*line->label))
        return device_key(pool, line);
    for (size_t i = 0; i < CTR_LENGTH(usual_names); i++)
        if (ctr_after(words, usual_names[i].description))
            return usual_names[i].key;

    const char *key =
        slug(pool, ctr_after(line->label, "IPI") ? "ipi-" : "", bracket ? bracket + 1 : words);
    if (!*key || !*words)
        key = slug(pool, "", line->label);
    return *key ? key : "unnamed";
}
