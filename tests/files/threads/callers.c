#include <milkwood.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

enum { THREADS = 3, WAVES = 4, LINKS = 100 };

intptr_t starts_so_far(void), hold_while_waiting(void);
mw_object link_to(mw_object number, mw_object rest), part_of(mw_object link, intptr_t index);
void collect(void);

static mw_root *lists[THREADS];
static sem_t may_return;

mw_object wait_in_c(mw_object object) {
  sem_wait(&may_return);
  return object;
}

static void *wait(void *unused) {
  (void)unused;
  return (void *)(intptr_t)(hold_while_waiting() != 42);
}

/* Each wave's thread goes on with a list whose root an earlier thread has made. */
static void *extend(void *argument) {
  mw_root **list = argument;
  intptr_t has_not_started = starts_so_far() != 1;
  if (!*list) *list = mw_root_new(mw_from_integer(0));
  for (int n = 0; n < LINKS; n++) {
    mw_object link = link_to(mw_from_integer(n), mw_root_get(*list));
    if (n % 25 == 0) collect();
    mw_root_set(*list, link);
  }
  return (void *)has_not_started;
}

static int joined(pthread_t thread) {
  void *wrong;
  pthread_join(thread, &wrong);
  return wrong != 0;
}

int main(void) {
  pthread_t waiter, threads[THREADS];
  int links = 0, wrong = 0;
  sem_init(&may_return, 0, 0);
  pthread_create(&waiter, 0, wait, 0);
  for (int wave = 0; wave < WAVES; wave++) {
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, extend, &lists[i]);
    for (int i = 0; i < THREADS; i++) wrong += joined(threads[i]);
  }
  sem_post(&may_return);
  wrong += joined(waiter);
  collect();
  for (int i = 0; i < THREADS; i++) {
    for (mw_object it = mw_root_get(lists[i]); !mw_is_integer(it); it = part_of(it, 1), links++)
      wrong += mw_to_integer(part_of(it, 0)) != LINKS - 1 - links % LINKS;
    mw_root_free(lists[i]);
  }
  printf("%d start, %d links, %d wrong\n", (int)starts_so_far(), links, wrong);
}
