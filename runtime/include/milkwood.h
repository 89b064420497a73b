/* What C code may ask of milkwood's runtime. Exported functions need no set-up call.
 * Generated: UPDATE_DOCS=1 cargo test -p milkwood-runtime header */

#ifndef MILKWOOD_H
#define MILKWOOD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An object. Objects never move. One stays alive while the stack or a register of the thread that
 * owns its heap holds it; to keep one anywhere else, give it a root. If threads share the heap, C's own
 * frames are not enough. What stays alive then is the arguments of the call that C is in, and the last
 * eight objects that this thread has got from exports or taken out of roots, while its frames hold them. */
typedef uintptr_t mw_object;

/* A handle that keeps one object alive. Any thread may use it. */
typedef struct mw_root mw_root;

/* A stack that C switches to and from by itself. */
typedef struct mw_fibre mw_fibre;

mw_root *mw_root_new(mw_object object);
mw_object mw_root_get(const mw_root *root);
void mw_root_set(mw_root *root, mw_object object);
/* Does nothing with a null pointer. */
void mw_root_free(mw_root *root);

/* Marks the calls of exports that are under way on this thread. Call it before `setjmp`. */
uint64_t mw_mark(void);
/* Forgets the calls that began after `mark`, once `longjmp` has left them all. Their blocks
 * have then ended. Their cleanups never run, so their dynamic bindings are not undone. */
void mw_reset(uint64_t mark);

/* Tells the runtime of a fibre whose stack has these bytes, from `stack` up. */
mw_fibre *mw_fibre_new(void *stack, size_t bytes);
/* Says that this thread now runs `fibre`, or with a null pointer its own stack. Call it just before
 * or after each switch. Code that a fibre calls must be compiled for threads. */
void mw_fibre_switch(mw_fibre *fibre);
/* Forgets a fibre that no thread runs. Calls that it has not finished are dropped, and their
 * cleanups never run. Call it before the stack is freed. */
void mw_fibre_free(mw_fibre *fibre);

/* Integers have 2 bits fewer than a word, and need no root. */
static inline mw_object mw_from_integer(intptr_t n) { return (uintptr_t)n << 2 | 1; }
static inline int mw_is_integer(mw_object object) { return (object & 3) == 1; }
static inline intptr_t mw_to_integer(mw_object object) { return (intptr_t)object >> 2; }

#ifdef __cplusplus
}
#endif

#endif
