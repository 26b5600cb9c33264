/* How a program in an x86-64 guest calls the model: CPUID with one of these leaves. */
#ifndef RIG_CALLS_H
#define RIG_CALLS_H

#include <stdbool.h>
#include <stdint.h>

enum model_call {
    MODEL_POSE_ALL = 0x4fff0000, /* RSI points to MODEL_SETTING_SIZE bytes, with a setting */
    MODEL_POSE_HERE,             /* the same for this CPU alone */
    MODEL_CAUSE,                 /* adds RSI to the counters of raw event 0xfe */
};

enum {
    MODEL_DONE = 0x646f6e65, /* in EAX afterwards */
    MODEL_SETTING_SIZE = 64,
};

static inline bool call_model(enum model_call call, uintptr_t argument)
{
    uint32_t answer = call;

#ifdef __x86_64__
    __asm__ volatile("cpuid" : "+a"(answer) : "S"(argument) : "rbx", "rcx", "rdx", "memory");
#endif
    (void)argument;
    return answer == MODEL_DONE;
}

#endif
