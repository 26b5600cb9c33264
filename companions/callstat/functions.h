/* -u: numbers the chosen native functions, and puts their probes in place. */
#pragma once

#include "callstat/sites.h"

struct probed_function {
    const char *name, *file;
    ctr_names aliases; /* other names of the same code, whose calls it counts too */
};

struct functions {
    struct kernel *kernel;
    struct sym_cache *cache;
    CTR_LIST(struct probed_function) all; /* by number */
    CTR_LIST(struct probed_file) files;
    struct ctr_hash imports; /* by interned name */
    struct ctr_hash numbers; /* interned names and files, in the order of `all` */
    size_t missing_imports;
    bool has_probes, has_go;
};

/* Takes every file that the target maps. Returns whether a function in it is to be counted. */
bool functions_add_file(struct functions *functions, const struct code_file *file);
/* Sets the probes that the files added since the last time call for. */
void functions_attach(struct functions *functions);
/* NULL unless the file was added. */
const struct sites *functions_sites(const struct functions *functions,
                                    const struct code_file *file);
/* Forgets a file whose probes are gone. Its counts stay. */
void functions_drop_file(struct functions *functions, const struct code_file *file);
/* After kernel_detach_probes. */
void functions_attach_again(struct functions *functions);
/* Whether no library that is yet to be loaded can matter. */
bool functions_have_all_files(const struct functions *functions);
/* False, with the reason, if there is nothing to count. */
bool functions_check(const struct functions *functions, struct ctr_error *error);
void functions_free(struct functions *functions);
