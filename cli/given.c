#include "cli/given.h"

#include <string.h>

const char *ctr_option_words(struct ctr_pool *pool, const struct option *known, int option,
                             const char *value)
{
    const char letter[] = {(char)option, '\0'};

    while (known->name && known->val != option)
        known++;
    return ctr_pool_printf(pool, "%s%s%s%.200s", known->name ? "--" : "-",
                           known->name ? known->name : letter, value ? " " : "",
                           value ? value : "");
}

bool ctr_give(struct ctr_pool *pool, ctr_givens *givens, struct ctr_given given,
              struct ctr_error *error)
{
    CTR_EACH (earlier, *givens)
        if (earlier->setting == given.setting)
            return strcmp(earlier->value, given.value) == 0 ||
                   ctr_misuse(error, "'%s' would undo '%s'; give only one of them", given.words,
                              earlier->words);
    CTR_APPEND(pool, *givens) = given;
    return true;
}
