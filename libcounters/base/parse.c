#include "base/parse.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

locale_t ctr_c_locale(void)
{
    /* The C library hands out one static object for "C", so there is nothing to free. */
    return newlocale(LC_ALL_MASK, "C", NULL);
}

bool ctr_parse_count(const char *text, int base, uint64_t *count)
{
    char *end;

    errno = 0;
    *count = strtoull(text, &end, base);
    return isxdigit((unsigned char)*text) && end != text && !*end && !errno;
}

bool ctr_parse_real(const char *text, double *number)
{
    char *end;

    *number = strtod_l(text, &end, ctr_c_locale());
    return end != text && !*end && __builtin_isfinite(*number);
}

char *ctr_trim(char *text)
{
    size_t length = strlen(text);

    while (length && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

char *ctr_lower(char *text)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text;
}

char *ctr_next_item(char **rest)
{
    char *item = *rest, *end = item;

    for (bool in_slashes = false; *end && (*end != ',' || in_slashes); end++)
        in_slashes ^= *end == '/';
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return ctr_trim(item);
}

char *ctr_skip_mark(char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

const char *ctr_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *ctr_field(const char *lines, const char *key)
{
    size_t length = strlen(key);

    for (const char *found = lines; found && (found = strstr(found, key)); found += length) {
        const char *rest = found + length + strspn(found + length, " \t");

        if ((found == lines || found[-1] == '\n') && (*rest == ':' || *rest == '='))
            return rest + 1 + strspn(rest + 1, " \t");
    }
    return NULL;
}

bool ctr_field_count(const char *lines, const char *key, uint64_t *count)
{
    const char *value = ctr_field(lines, key);

    if (!value || !isdigit((unsigned char)*value))
        return false;
    *count = strtoull(value, NULL, ctr_after(value, "0x") ? 16 : 10);
    return true;
}

/* How many of the expression's first characters every match must start with. */
static size_t fixed_prefix(const char *expression)
{
    size_t plain = strcspn(expression, "^$.[(\\*+?{|");
    int depth = 0;

    for (const char *next = expression; *next; next++) {
        depth += (*next == '(') - (*next == ')');
        if (*next == '|' && depth == 0)
            return 0;
    }
    return plain ? plain - 1 : 0;
}

bool ctr_matches_whole(const char *expression, const char *text)
{
    regex_t compiled;
    regmatch_t found;

    /* Compiling is slow beside a launch, and most candidates differ in their first letters. */
    if (strncasecmp(expression, text, fixed_prefix(expression)) != 0)
        return false;
    if (regcomp(&compiled, expression, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    bool matches =
        regexec(&compiled, text, 1, &found, 0) == 0 && found.rm_so == 0 && !text[found.rm_eo];
    regfree(&compiled);
    return matches;
}

const char *ctr_read_link(const char *link, char target[PATH_MAX])
{
    ssize_t length = readlink(link, target, PATH_MAX - 1);

    target[length > 0 ? length : 0] = '\0';
    return length > 0 ? target : NULL;
}

ctr_names ctr_directory_names(struct ctr_pool *pool, int parent_fd, const char *path)
{
    int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    ctr_names names = {0};

    if (!directory)
        return names;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            CTR_APPEND(pool, names) = ctr_pool_copy(pool, entry->d_name);
    closedir(directory);
    ctr_names_sort(&names);
    return names;
}

ctr_names ctr_directory_files(struct ctr_pool *pool, const char *directory, const char *extension)
{
    ctr_names names = ctr_directory_names(pool, AT_FDCWD, directory), paths = {0};

    CTR_EACH (name, names) {
        const char *dot = strrchr(*name, '.');

        if (dot && strcasecmp(dot, extension) == 0)
            CTR_APPEND(pool, paths) = ctr_pool_printf(pool, "%s/%s", directory, *name);
    }
    return paths;
}
