#include <milkwood.h>
#include <stddef.h>

/* Hides where an object came from, so that it is really allocated and really read. */
mw_object opaque(mw_object object) { return object; }

/* Clears the stack below the caller, where a stale word could keep an object alive. */
void scrub(void) {
    volatile uintptr_t words[2048];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) words[i] = 0;
}
