#include <milkwood.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

void guarded(void), overflow(void);
const char *use_exit(void), *around_jump(void), *last_cause(void);

static jmp_buf target;

void jump(void) { longjmp(target, 1); }

void jump_and_reset(void) {
    uint64_t mark = mw_mark();
    if (!setjmp(target)) guarded();
    mw_reset(mark);
}

/* The frames that were left now seem to be those of a caller. */
__attribute__((noinline)) static const char *use_exit_deeper(int filler) {
    char frames[4096];
    if (filler) memset(frames, filler, sizeof frames);
    const char *result = use_exit();
    __asm__ volatile("" : : "r"(frames) : "memory");
    return result;
}

int main(void) {
    if (!setjmp(target)) guarded();
    printf("plain: %s\n", use_exit());

    uint64_t mark = mw_mark();
    if (!setjmp(target)) guarded();
    printf("deeper: %s\n", use_exit_deeper(0x58));
    mw_reset(mark);

    jump_and_reset();
    printf("reset: %s\n", use_exit_deeper(0));
    printf("inside: %s\n", around_jump());

    for (volatile int round = 0; round < 2; round++) {
        if (!setjmp(target)) overflow();
        printf("out of the error function: %s\n", last_cause());
    }
}
