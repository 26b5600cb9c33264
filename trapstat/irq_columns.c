#include "trapstat/irq_columns.h"

#include <unistd.h>

static const char *const paths[CTR_IRQ_FILES] = {"/proc/interrupts", "/proc/softirqs"};

struct ctr_irq_binding {
    const char *key;
    unsigned version; /* of the line, when the key was made */
    int event;        /* or CTR_NONE */
};

static bool is_key_taken(const struct ctr_irq_columns *columns, const struct ctr_irq_file *file,
                         const char *key, size_t line)
{
    CTR_EACH (event, columns->set->events)
        if (event->source != CTR_FROM_PROC && strcmp(event->key, key) == 0)
            return true;
    for (size_t i = 0; i < file->bindings.count; i++)
        if (i != line && file->bindings.items[i].key &&
            strcmp(file->bindings.items[i].key, key) == 0)
            return true;
    return false;
}

static void name_line(struct ctr_irq_columns *columns, struct ctr_irq_file *file, size_t index)
{
    struct ctr_pool *pool = &columns->session->pool;
    const struct ctr_irq_line *line = &file->table.lines.items[index];
    struct ctr_irq_binding *binding = &file->bindings.items[index];
    const char *stem = ctr_irq_key(pool, line, file == &columns->files[CTR_SOFT_IRQS]), *key = stem;
    bool was_renamed = binding->key;

    /* An IRQ's number already sets its key apart, and there may be thousands of those. */
    for (int repeat = 2;
         ctr_irq_of_key(stem) == CTR_NONE && is_key_taken(columns, file, key, index); repeat++)
        key = ctr_pool_printf(pool, "%s#%d", stem, repeat);
    *binding = (struct ctr_irq_binding){
        key, line->version, was_renamed ? ctr_set_find_event(columns->set, key) : CTR_NONE};
}

static bool has_fired(const struct ctr_irq_line *line)
{
    for (size_t slot = 0; slot < line->slots; slot++)
        if (line->cells[slot].delta)
            return true;
    return false;
}

static void bind_lines(struct ctr_irq_columns *columns, struct ctr_irq_file *file)
{
    struct ctr_session *session = columns->session;
    const struct ctr_display *display = &session->options.display;
    bool has_deltas = file->table.base_read || columns->is_since_boot;

    CTR_RESERVE(&session->pool, file->bindings.items,
                file->bindings.count = file->table.lines.count);
    file->counted.count = 0;
    for (size_t i = 0; i < file->table.lines.count; i++) {
        const struct ctr_irq_line *line = &file->table.lines.items[i];
        struct ctr_irq_binding *binding = &file->bindings.items[i];

        if (line->is_left_out || line->read != file->table.reads)
            continue;
        if (!binding->key || binding->version != line->version)
            name_line(columns, file, i);
        if (binding->event == CTR_NONE && (display->only ? ctr_key_is_shown(display, binding->key)
                                                         : has_deltas && has_fired(line))) {
            binding->event = (int)columns->set->events.count;
            CTR_APPEND(&session->pool, columns->set->events) = (struct ctr_event){
                .key = binding->key, .mode = CTR_BOTH_MODES, .source = CTR_FROM_PROC, .column = -1};
        }
        if (binding->event != CTR_NONE)
            CTR_APPEND(&session->pool, file->counted) = i;
    }
}

bool ctr_irq_columns_read(struct ctr_irq_columns *columns, bool is_retake)
{
    struct ctr_session *session = columns->session;

    for (size_t i = 0; i < CTR_IRQ_FILES; i++) {
        struct ctr_irq_file *file = &columns->files[i];
        /* Opened each time, since a captured tree's files may be replaced. */
        int fd = ctr_machine_open(session->machine, "%s", paths[i]);

        file->exists = fd >= 0;
        if (!file->exists)
            continue;
        file->table.keeps_base = is_retake;

        bool is_read = ctr_irq_table_read(&file->table, fd, &session->error);
        close(fd);
        if (!is_read) {
            ctr_error_prepend(&session->error, "cannot read %s%s: ", session->machine->root,
                              paths[i]);
            return false;
        }
        /* The kernel leaves out the line of an IRQ that has no handler, and keeps its counts. */
        if (file->table.reads == 1 && i == CTR_HARD_IRQS && !columns->is_since_boot)
            file->table.older_irqs = ctr_machine_list(session->machine, "/sys/kernel/irq");
        bind_lines(columns, file);
    }
    return columns->files[CTR_HARD_IRQS].exists || columns->files[CTR_SOFT_IRQS].exists ||
           ctr_fail(&session->error, errno, "cannot read %s%s: %s; procfs must be there",
                    session->machine->root, paths[0], strerror(errno));
}

ctr_cpus ctr_irq_columns_cpus(const struct ctr_irq_columns *columns, struct ctr_pool *pool)
{
    /* /proc/softirqs also has columns for CPUs that are offline or absent. */
    const struct ctr_irq_table *table =
        &columns->files[columns->files[CTR_HARD_IRQS].exists ? CTR_HARD_IRQS : CTR_SOFT_IRQS].table;
    ctr_cpus cpus = {0};

    for (int cpu = 0; (size_t)cpu < table->cpu_end; cpu++)
        if (ctr_irq_slot_of(table, cpu))
            CTR_APPEND(pool, cpus) = cpu;
    return cpus;
}

void ctr_irq_columns_fill(const struct ctr_irq_columns *columns, int cpu, struct ctr_row *row)
{
    bool is_offline = columns->files[CTR_HARD_IRQS].exists &&
                      !ctr_irq_slot_of(&columns->files[CTR_HARD_IRQS].table, cpu);

    for (const struct ctr_irq_file *file = columns->files; file < columns->files + CTR_IRQ_FILES;
         file++) {
        const struct ctr_irq_slot *slot = ctr_irq_slot_of(&file->table, cpu);
        bool is_known = file->exists && !is_offline && slot &&
                        (slot->first_read <= file->table.base_read || columns->is_since_boot);
        size_t place = is_known ? (size_t)(slot - file->table.slots.items) : 0;

        CTR_EACH (index, file->counted) {
            const struct ctr_irq_line *line = &file->table.lines.items[*index];
            struct ctr_count *count = &row->counts[file->bindings.items[*index].event];
            uint64_t delta = place < line->slots ? line->cells[place].delta : 0;

            if (!is_known)
                *count = ctr_missing(ctr_offline_reason);
            else if (delta == CTR_NO_DELTA)
                *count = ctr_missing("the kernel's count was reset, or hidden until now");
            else if (delta || count->quality != CTR_EXACT)
                *count = ctr_exact(delta);
        }
    }
}

void ctr_irq_columns_list(struct ctr_irq_columns *columns, ctr_name_visitor *visit, void *context)
{
    for (const struct ctr_irq_file *file = columns->files; file < columns->files + CTR_IRQ_FILES;
         file++)
        for (size_t i = 0; i < file->bindings.count; i++)
            if (file->bindings.items[i].key)
                visit(context, file->bindings.items[i].key, "proc",
                      file == columns->files ? file->table.lines.items[i].description
                                             : "soft interrupt");
}

void ctr_irq_columns_free(struct ctr_irq_columns *columns)
{
    for (size_t i = 0; i < CTR_IRQ_FILES; i++)
        ctr_irq_table_free(&columns->files[i].table);
}
