#include "cli/track/tracer.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static long request(int what, pid_t tid, unsigned long data)
{
    return syscall(SYS_ptrace, what, tid, 0, data);
}

bool ctr_trace_seize(pid_t tid)
{
    return request(PTRACE_SEIZE, tid,
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       PTRACE_O_TRACEEXEC) == 0;
}

void ctr_trace_interrupt(pid_t tid)
{
    request(PTRACE_INTERRUPT, tid, 0);
}

bool ctr_trace_is_ours(pid_t tid)
{
    return waitid(tid ? P_PID : P_ALL, (id_t)tid, &(siginfo_t){0},
                  WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static enum ctr_trace_kind kind_of_stop(int cause, int signal)
{
    switch (cause) {
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        return CTR_TRACE_CLONED;
    case PTRACE_EVENT_EXEC:
        return CTR_TRACE_EXECED;
    default:
        return cause == PTRACE_EVENT_STOP && signal != SIGTRAP ? CTR_TRACE_STOPPED
                                                               : CTR_TRACE_PAUSED;
    }
}

void ctr_trace_hold(pid_t tid)
{
    waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
}

bool ctr_trace_next(pid_t tid, struct ctr_trace_event *event)
{
    siginfo_t child = {0};
    unsigned long other = 0;

    /* A tracee's stops are reported unasked, and end when it is resumed. */
    if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        !child.si_pid)
        return false;
    if (child.si_code != CLD_TRAPPED) {
        *event =
            (struct ctr_trace_event){CTR_TRACE_ENDED, child.si_pid, 0, 0,
                                     child.si_status + (child.si_code == CLD_EXITED ? 0 : 128)};
        return true;
    }
    int cause = child.si_status >> 8, signal = child.si_status & 0xff;
    /* ptrace refuses a task whose id has changed, until its stop is collected. */
    if (cause == PTRACE_EVENT_EXEC)
        ctr_trace_hold(child.si_pid);
    /* This also waits until the task is off its CPU, so new counters cannot see this switch. */
    if (cause)
        request(PTRACE_GETEVENTMSG, child.si_pid, (unsigned long)&other);
    *event = (struct ctr_trace_event){kind_of_stop(cause, signal), child.si_pid, (pid_t)other,
                                      signal, 0};
    if (cause && event->kind != CTR_TRACE_STOPPED)
        event->signal = 0;
    return true;
}

void ctr_trace_resume(const struct ctr_trace_event *event, bool detaches)
{
    bool is_stopped = event->kind == CTR_TRACE_STOPPED;
    siginfo_t ignored;

    if (event->kind == CTR_TRACE_ENDED) {
        waitid(P_PID, (id_t)event->tid, &ignored, WEXITED | WNOHANG | __WALL);
        return;
    }
    request(detaches     ? PTRACE_DETACH
            : is_stopped ? PTRACE_LISTEN
                         : PTRACE_CONT,
            event->tid, is_stopped ? 0 : (unsigned long)event->signal);
}

static bool transfer_registers(int what, pid_t tid, struct user_regs_struct *registers)
{
    struct iovec all = {registers, sizeof *registers};

    /* A 32-bit program's are fewer. */
    return syscall(SYS_ptrace, what, tid, NT_PRSTATUS, &all) == 0 &&
           all.iov_len == sizeof *registers;
}

#ifdef __x86_64__
enum {
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    URING_HAS_TIMEOUT = 1 << 3,   /* IORING_ENTER_EXT_ARG */
    EPOLL_PWAIT2 = 441
};

bool ctr_trace_was_interrupted(pid_t tid)
{
    struct user_regs_struct registers;

    return transfer_registers(PTRACE_GETREGSET, tid, &registers) && (long)registers.orig_rax >= 0 &&
           (long)registers.rax == -EINTR;
}

static bool waits_for_ever(const struct user_regs_struct *call)
{
    switch (call->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)call->r10 < 0;
    case EPOLL_PWAIT2:
    case SYS_semtimedop:
        return !call->r10;
    case SYS_rt_sigtimedwait:
        return !call->rdx;
    case SYS_io_getevents:
        return !call->r8;
    case SYS_io_uring_enter:
        return !(call->r10 & URING_HAS_TIMEOUT);
    default:
        return call->orig_rax == SYS_semop;
    }
}

bool ctr_trace_restart_call(pid_t tid)
{
    struct user_regs_struct registers;

    if (!transfer_registers(PTRACE_GETREGSET, tid, &registers) || !waits_for_ever(&registers))
        return false;
    registers.rax = (unsigned long)-RESTART_UNLESS_HANDLED;
    return transfer_registers(PTRACE_SETREGSET, tid, &registers);
}
#else
bool ctr_trace_was_interrupted(pid_t tid)
{
    struct user_regs_struct registers;

    return transfer_registers(PTRACE_GETREGSET, tid, &registers) &&
           (long)registers.regs[0] == -EINTR;
}

/* On arm64 the result has taken the place of the first argument. */
bool ctr_trace_restart_call(pid_t tid)
{
    (void)tid;
    return false;
}
#endif

bool ctr_explain_trace_refusal(pid_t pid, int code, struct ctr_error *error)
{
    if (code == ESRCH)
        return ctr_fail(error, code, "process %d has ended", pid);
    return ctr_fail(
        error, code,
        "-f and -v need to trace process %d: %s; it is another user's, a debugger has it, or "
        "kernel.yama.ptrace_scope or seccomp forbids that; run as root, or leave out -f and -v",
        pid, strerror(code));
}
