#include <stdint.h>

static int is_early_in(uintptr_t function, uintptr_t address) {
    return function < address && address < function + 128;
}

/* Whether `callee` returns a place in this function, or in the wrapper that `callee` may be. */
int returns_nearby(uintptr_t (*callee)(void)) {
    uintptr_t address = callee();
    return is_early_in((uintptr_t)returns_nearby, address) || is_early_in((uintptr_t)callee, address);
}

int has_cycle_counter(void) {
#ifdef __arm__
    return 0;
#else
    return 1;
#endif
}
