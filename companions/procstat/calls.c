#include "calls.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/user.h>

bool call_read(struct target *target, pid_t tid, struct call *call)
{
    /* "running", or the number, its arguments if it is not -1, and then sp and pc. */
    char *next = ctr_machine_read(target->machine, "/proc/%d/task/%d/syscall", target->pid, tid);

    *call = (struct call){.number = -1};
    if (!next || *next == 'r')
        return next;
    call->number = strtol(next, &next, 10);
    for (size_t i = 0; call->number >= 0 && i < CTR_LENGTH(call->arguments); i++)
        call->arguments[i] = strtoull(next, &next, 16);
    call->sp = strtoull(next, &next, 16);
    call->pc = strtoull(next, NULL, 16);
    return true;
}

#if defined(__x86_64__)

/* The kernel's own errors, with which a call asks to be started again. */
enum {
    FIRST_RESTART_CODE = 512,
    RESTART_UNLESS_HANDLED = 514,
    LAST_RESTART_CODE = 516
};

struct call call_from_registers(struct target *target, const struct user_regs_struct *user)
{
    long code = (long)-user->rax;
    bool was_blocked = code == EINTR || (code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE);

    (void)target;
    return (struct call){was_blocked && (long)user->orig_rax >= 0 ? (long)user->orig_rax : -1,
                         {user->rdi, user->rsi, user->rdx, user->r10, user->r8, user->r9},
                         user->rsp,
                         user->rip};
}

bool call_arrange_restart(struct user_regs_struct *user)
{
    /* These have had no effect when they fail with EINTR, unlike close or connect. */
    static const unsigned repeatable[] = {
        SYS_epoll_wait,   SYS_epoll_pwait,  SYS_semop,    SYS_semtimedop,     SYS_rt_sigtimedwait,
        SYS_accept,       SYS_accept4,      SYS_read,     SYS_readv,          SYS_recvfrom,
        SYS_recvmsg,      SYS_recvmmsg,     SYS_write,    SYS_writev,         SYS_sendto,
        SYS_sendmsg,      SYS_io_getevents, SYS_sendmmsg, SYS_io_uring_enter, SYS_sendfile,
        SYS_splice,       SYS_preadv2,      SYS_pwritev2,
#ifdef SYS_epoll_pwait2
        SYS_epoll_pwait2,
#endif
    };

    for (size_t i = 0; (long)user->rax == -EINTR && i < CTR_LENGTH(repeatable); i++)
        if (user->orig_rax == repeatable[i]) {
            user->rax = (unsigned long long)-RESTART_UNLESS_HANDLED;
            return true;
        }
    return false;
}

#else

static bool is_call_instruction(struct target *target, uint64_t address)
{
    const uint32_t svc = 0xd4000001;
    uint32_t instruction;

    return target_read_memory(target, address, &instruction, sizeof instruction) &&
           instruction == svc;
}

/* Before a stop, arm64 winds an interrupted call back to its instruction and first argument. */
struct call call_from_registers(struct target *target, const struct user_regs_struct *user)
{
    bool was_blocked = is_call_instruction(target, user->pc) ||
                       ((long)user->regs[0] == -EINTR && is_call_instruction(target, user->pc - 4));
    struct call call = {was_blocked ? (long)user->regs[8] : -1, {0}, user->sp, user->pc};

    memcpy(call.arguments, user->regs, sizeof call.arguments);
    return call;
}

/* By the time of the stop, arm64 has already decided, and the first argument is gone. */
bool call_arrange_restart(struct user_regs_struct *user)
{
    (void)user;
    return false;
}

#endif
