#include "callstat/body.h"

/* What is known of each byte. */
enum {
    IS_START = 1,
    IS_JUMPED_TO = 2,
    IS_POINTED_TO = 4
};

/* Assembly language may keep constants among the code, but a computed goto points to code. */
static bool is_data(unsigned char marks)
{
    return (marks & (IS_POINTED_TO | IS_JUMPED_TO)) == IS_POINTED_TO;
}

static bool decode_all(struct body *body, struct ctr_pool *pool, const unsigned char *code,
                       struct extent extent, bool is_32_bit, unsigned char *marks)
{
    struct instruction instruction = {ENDS};
    size_t size = extent.end - extent.start, done = 0;

    for (; done < size; done += instruction.length) {
        uint64_t at = extent.start + done;

        if (done && is_data(marks[done]))
            break;
        if (!decode_instruction(code + done, size - done, at, is_32_bit, &instruction))
            return false;
        marks[done] |= IS_START;
        marks[done + instruction.is_locked] |= IS_START;
        if (instruction.data - extent.start < size)
            marks[instruction.data - extent.start] |= IS_POINTED_TO;
        if (instruction.effect == RETURNS && !instruction.refuses_probe)
            CTR_APPEND(pool, body->returns) = at;
        if (instruction.effect != JUMPS && instruction.effect != BRANCHES)
            continue;
        CTR_APPEND(pool, body->jumps) = (struct jump){
            at, instruction.target, instruction.effect == JUMPS ? 0 : at + instruction.length};
        if (instruction.target - extent.start < size)
            marks[instruction.target - extent.start] |= IS_JUMPED_TO;
    }
    if (done == size && (instruction.effect == FALLS_THROUGH || instruction.effect == BRANCHES))
        body->runs_into = extent.end;
    for (size_t i = 1; i < size; i++)
        if ((marks[i] & (IS_JUMPED_TO | IS_START)) == IS_JUMPED_TO ||
            (i < done && is_data(marks[i])))
            return false;
    return true;
}

struct body body_read(struct ctr_pool *pool, const struct code_file *file, struct extent extent)
{
    struct ctr_pool scratch = {0};
    size_t size = extent.end - extent.start;
    unsigned char *code = CTR_NEW(&scratch, unsigned char, size);
    unsigned char *marks = CTR_NEW(&scratch, unsigned char, size);
    struct body body = {0};
    bool is_code = code_read(file, extent.start, code, size) &&
                   decode_all(&body, pool, code, extent, code_is_32_bit(file), marks);

    ctr_pool_free(&scratch);
    return is_code ? body : (struct body){0};
}
