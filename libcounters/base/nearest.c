#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* Vendors and tools disagree on letter case and on what goes between words. */
static int folded(char letter)
{
    return strchr("_.:", letter) ? '-' : tolower((unsigned char)letter);
}

static size_t edit_distance(const char *from, const char *to, size_t length)
{
    size_t row[CTR_NEAREST_LENGTH] = {0};

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *from; from++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (folded(*from) != folded(to[j - 1]));

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void ctr_nearest_consider(struct ctr_nearest *nearest, const char *name)
{
    size_t typed_length = strlen(nearest->typed), length = strlen(name);
    size_t allowed = typed_length < 5 ? 1 : 1 + typed_length / 4, place = 0;

    if (length >= CTR_NEAREST_LENGTH || typed_length >= CTR_NEAREST_LENGTH)
        return;
    size_t distance = edit_distance(nearest->typed, name, length);
    if (distance > allowed && !(typed_length > 2 && strcasestr(name, nearest->typed)))
        return;
    for (size_t i = 0; i < nearest->count; i++) {
        if (strcasecmp(nearest->best[i].name, name) == 0)
            return;
        place += nearest->best[i].distance <= distance;
    }
    if (place == CTR_NEAREST_COUNT)
        return;
    nearest->count = MIN(nearest->count + 1, CTR_NEAREST_COUNT);
    for (size_t i = nearest->count - 1; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    nearest->best[place].distance = distance;
    snprintf(nearest->best[place].name, CTR_NEAREST_LENGTH, "%s", name);
}

void ctr_nearest_append(const struct ctr_nearest *nearest, struct ctr_error *error)
{
    for (size_t i = 0; i < nearest->count; i++)
        ctr_error_append(error, "%s%s%s", i ? ", " : " (nearest: ", nearest->best[i].name,
                         i + 1 == nearest->count ? ")" : "");
}
