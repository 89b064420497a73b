#include <milkwood.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

/* The last is freed before it has finished. */
enum { FIBRES = 4, STACK_BYTES = 1 << 20 };

mw_object run_fibre(mw_object number);

static ucontext_t scheduler, contexts[FIBRES];
static intptr_t results[FIBRES];
static int running;

void switch_fibres(void) { swapcontext(&contexts[running], &scheduler); }

static void start(void) {
  int own = running;
  results[own] = mw_to_integer(run_fibre(mw_from_integer(1000 * (own + 1))));
}

int main(void) {
  mw_fibre *fibres[FIBRES];
  for (int i = 0; i < FIBRES; i++) {
    getcontext(&contexts[i]);
    contexts[i].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    contexts[i].uc_link = &scheduler;
    makecontext(&contexts[i], start, 0);
    fibres[i] = mw_fibre_new(contexts[i].uc_stack.ss_sp, STACK_BYTES);
  }
  for (int round = 0; round < 3; round++) {
    for (running = 0; running < FIBRES - (round > 0); running++) {
      mw_fibre_switch(fibres[running]);
      swapcontext(&scheduler, &contexts[running]);
      mw_fibre_switch(0);
    }
    if (round == 0) {
      mw_fibre_free(fibres[FIBRES - 1]);
      free(contexts[FIBRES - 1].uc_stack.ss_sp);
    }
  }
  for (int i = 0; i < FIBRES - 1; i++) mw_fibre_free(fibres[i]);
  printf("%d %d %d\n", (int)results[0], (int)results[1], (int)results[2]);
}
