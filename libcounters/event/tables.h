/* The *.events files that apply to this CPU, built in or the user's. See cpc-events(5). */
#pragma once

#include "machine/pmu.h"

enum ctr_section_kind {
    CTR_FILE_HEAD,
    CTR_EVENTS_SECTION,
    CTR_PRESET_SECTION,
    CTR_MEMORY_SECTION
};

struct ctr_entry {
    const char *key, *value;
    const char *description; /* or "" */
    int line;
};

struct ctr_section {
    enum ctr_section_kind kind;
    const char *argument; /* or "" */
    const char *file;
    CTR_LIST(struct ctr_entry) entries;
};

typedef CTR_LIST(struct ctr_section) ctr_sections;

struct ctr_tables {
    const char *cpu_name;  /* NULL for a CPU that no file knows */
    const char *lone_kind; /* whose sections apply to a hybrid model's only PMU */
    ctr_sections sections; /* in lookup order */
};

/* Appends a file's sections, its head first. It cuts up the text and keeps pointers into it. */
bool ctr_sections_parse(struct ctr_pool *pool, const char *file, char *text, ctr_sections *sections,
                        struct ctr_error *error);
const struct ctr_entry *ctr_section_entry(const struct ctr_section *section, const char *key);

bool ctr_tables_load(struct ctr_machine *machine, const ctr_names *user_files,
                     struct ctr_tables *tables, struct ctr_error *error);
/* A hybrid model with one kind of core has one PMU, "cpu". Whether it stands for this kind. */
bool ctr_is_lone_kind(const struct ctr_tables *tables, const char *pmu, const char *kind);
/* Whether an [events] section is for the core PMU, which may be NULL. */
bool ctr_section_serves(const struct ctr_tables *tables, const struct ctr_section *section,
                        const struct ctr_pmu *core);
const struct ctr_entry *ctr_tables_event(const struct ctr_tables *tables,
                                         const struct ctr_pmu *core, const char *name);
const struct ctr_section *ctr_tables_preset(const struct ctr_tables *tables, const char *name);
