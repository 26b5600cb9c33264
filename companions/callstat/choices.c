#include "callstat/choices.h"

#include "callstat/notes.h"
#include "report/output.h"

#include <fnmatch.h>
#include <string.h>

#define PROGRAM "a.out"

bool choices_add(struct ctr_session *session, const char *text)
{
    char *rest = ctr_pool_copy(&session->pool, text);
    struct function_choice choice = {text, strsep(&rest, ":")};

    /* truss has :: for the calls within a library too, which a probe always sees. */
    rest += rest && *rest == ':';
    if (!*choice.library || !rest || !*rest)
        return ctr_misuse(&session->error,
                          "bad -u '%.100s'; give LIB:PATTERN, such as libc:malloc or 'a.out:*'",
                          text);
    while (rest) {
        const char *pattern = strsep(&rest, ",");
        bool excludes = *pattern == '!';

        if (!pattern[excludes])
            return ctr_misuse(&session->error, "bad -u '%.100s': one of its patterns is empty",
                              text);
        CTR_APPEND(&session->pool, choice.patterns) =
            (struct pattern){pattern + excludes, excludes};
    }
    CTR_APPEND(&session->pool, request.functions) = choice;
    return true;
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

/* libc.so.6 answers to libc and c too, libruby-3.1.so to libruby, and libpython3.11.so to
 * libpython3. */
bool choice_has_file(const struct function_choice *choice, const struct code_file *file)
{
    static const char *const forms[] = {"%s", "%s.so*", "%s[-.][0-9]*.so*", "lib%s.so*"};
    const char *library = choice->library;
    struct ctr_pool scratch = {0};
    bool is_named = false;

    if (strcmp(library, PROGRAM) == 0)
        return file->is_program;
    if (strchr(library, '/'))
        return ctr_is_same_file(library, file->path) ||
               matches(library, sym_object_path(file->object));
    for (size_t i = 0; i < CTR_LENGTH(forms); i++)
        is_named |= matches(ctr_pool_printf(&scratch, forms[i], library), file->name);
    ctr_pool_free(&scratch);
    return is_named;
}

bool choice_takes_function(struct function_choice *choice, const char *linked_name,
                           const char *name)
{
    bool is_in = choice->patterns.items[0].excludes;

    CTR_EACH (pattern, choice->patterns) {
        if (matches(pattern->text, linked_name) || matches(pattern->text, name)) {
            pattern->has_matched = true;
            is_in = !pattern->excludes;
        }
    }
    choice->has_found_function |= is_in;
    return is_in;
}

void choices_tell_idle_exclusions(struct ctr_session *session)
{
    CTR_EACH (choice, request.functions)
        CTR_EACH (pattern, choice->patterns)
            if (choice->has_found_function && pattern->excludes && !pattern->has_matched)
                note(session, "-u %.200s: no function matches !%.100s, so it left nothing out",
                     choice->text, pattern->text);
}

bool choices_have_all_files(void)
{
    /* Any library can be loaded again, from another file of the same name. */
    CTR_EACH (choice, request.functions)
        if (!choice->has_found_library || strcmp(choice->library, PROGRAM) != 0)
            return false;
    return true;
}

bool choices_check(struct ctr_error *error)
{
    CTR_EACH (choice, request.functions) {
        if (!choice->has_found_library)
            return ctr_fail(error, ENOENT,
                            "-u %.200s: the target has loaded no such library; give its name up to "
                            "the version or .so, or end it with *; ldd and procstat map list them, "
                            "a.out is the program, and -f adds its children",
                            choice->text);
        CTR_EACH (pattern, choice->patterns)
            if (!pattern->excludes && !pattern->has_matched)
                return ctr_fail(
                    error, ENOENT,
                    "-u %.200s: no function matches %.100s; cputop --symbols FILE lists "
                    "them, a stripped file needs its debug symbols, and -f adds children",
                    choice->text, pattern->text);
        if (!choice->has_found_function)
            return ctr_fail(error, ENOENT, "-u %.200s: every function is left out", choice->text);
    }
    return true;
}
