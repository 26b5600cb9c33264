/* The settings by which a test makes a CPU pose as running some workload: see docs/guests.md. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

static const int core_split[SHARES] = {40, 10, 20, 30, 10, 8, 15, 20};
static const int atom_split[SHARES] = {25, 5, 30, 40, 5, 4, 20, 30};

static const struct {
    const char *name;
    int split[SHARES];
} workloads[] = {
    {"memory-bound", {4, 2, 4, 90, 1, 1, 2, 80}},
    {"core-bound", {20, 2, 4, 74, 4, 1, 2, 4}},
    {"front-end-bound", {20, 4, 70, 6, 2, 2, 60, 4}},
    {"mispredicting", {20, 60, 10, 10, 2, 56, 6, 4}},
    {"retiring", {90, 2, 4, 4, 10, 1, 2, 2}},
};

/* Four or eight percentages with slashes between. Without level 2, each part is half its whole. */
static bool choose_split(struct pose *pose, const char *text)
{
    int split[SHARES], count = 0, sum = 0;
    char *end;

    do {
        split[count++] = (int)strtol(text, &end, 10);
        text = end + 1;
    } while (count < SHARES && *end == '/');
    if (*end || (count != LEVEL_1_SHARES && count != SHARES))
        return false;
    for (int share = 0; share < LEVEL_1_SHARES; share++) {
        int *part = &split[LEVEL_1_SHARES + share];

        if (count == LEVEL_1_SHARES)
            *part = split[share] / 2;
        if (split[share] < 0 || *part < 0 || *part > split[share])
            return false;
        sum += split[share];
    }
    if (sum == 100)
        memcpy(pose->split, split, sizeof split);
    return sum == 100;
}

static bool choose_rate(struct pose *pose, const char *text)
{
    char *end;
    uint64_t config = strtoull(text, &end, 16);
    int at = 0;

    if (*end != '=' || !end[1])
        return false;

    double rate = strtod(end + 1, &end);
    while (at < pose->choice_count && pose->choices[at].config != config)
        at++;
    if (*end || !(rate >= 0 && rate < 1e15) || at == CHOICE_LIMIT)
        return false;
    pose->choices[at] = (struct choice){config, (uint64_t)rate};
    pose->choice_count += at == pose->choice_count;
    return true;
}

static bool choose_user_percent(struct pose *pose, const char *text)
{
    char *end;
    long percent = strtol(text, &end, 10);

    if (*end || end == text || percent < 0 || percent > 100)
        return false;
    pose->user_percent = (int)percent;
    return true;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool apply_setting(struct cpu *cpu, const char *setting)
{
    const char *value;
    struct pose *pose = &cpu->pose;

    if (!strcmp(setting, "default")) {
        memcpy(pose->split, cpu->core->is_atom ? atom_split : core_split, sizeof pose->split);
        pose->choice_count = 0;
        pose->user_percent = TRUE_MODES;
        return true;
    }
    for (size_t i = 0; i < LENGTH(workloads); i++) {
        if (!strcmp(setting, workloads[i].name)) {
            memcpy(pose->split, workloads[i].split, sizeof pose->split);
            return true;
        }
    }
    if ((value = after("topdown=", setting)))
        return choose_split(pose, value);
    if ((value = after("user=", setting)))
        return choose_user_percent(pose, value);
    return (value = after("0x", setting)) && choose_rate(pose, value);
}
