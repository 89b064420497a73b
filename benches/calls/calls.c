/* The kernels as C would have them: tables of functions, longjmp, and no checks. */

#include <setjmp.h>
#include <stdlib.h>

typedef struct object object;
typedef struct {
  long (*one)(object *);
  long (*two[4])(object *, object *);
  long number;
} class;
struct object {
  const class *class;
};

long bias;

#define METHODS(n)                                              \
  static long one##n(object *x) { return bias + n; }            \
  static long two0##n(object *x, object *y) { return bias + 4 * n; }     \
  static long two1##n(object *x, object *y) { return bias + 4 * n + 1; } \
  static long two2##n(object *x, object *y) { return bias + 4 * n + 2; } \
  static long two3##n(object *x, object *y) { return bias + 4 * n + 3; }
#define CLASS(n) {one##n, {two0##n, two1##n, two2##n, two3##n}, n},
#define TEN(X, t) X(t##0) X(t##1) X(t##2) X(t##3) X(t##4) X(t##5) X(t##6) X(t##7) X(t##8) X(t##9)
#define FIFTY(X) TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)
FIFTY(METHODS)
class classes[] = {FIFTY(CLASS)};

static object **instances(long kinds) {
  object **all = malloc(1024 * sizeof *all);
  for (long i = 0; i < 1024; i++) {
    all[i] = malloc(sizeof(object));
    all[i]->class = &classes[i % kinds];
  }
  return all;
}

long dispatch_one(long count, long kinds) {
  object **all = instances(kinds);
  long sum = 0;
  for (long i = 0; i < count; i++) sum += all[i & 1023]->class->one(all[i & 1023]);
  return sum;
}

long dispatch_two(long count, long kinds) {
  object **all = instances(kinds);
  long sum = 0;
  for (long i = 0; i < count; i++) {
    object *x = all[i & 1023], *y = all[i >> 2 & 1023];
    sum += x->class->two[y->class->number](x, y);
  }
  return sum;
}

volatile long returns;

__attribute__((noinline)) static void descend(long frames, jmp_buf exit) {
  if (frames == 1) _longjmp(exit, 1);
  if (frames > 1) descend(frames - 1, exit);
  returns = frames;
}

static long block(long frames) {
  jmp_buf exit;
  if (_setjmp(exit)) return 1;
  descend(frames, exit);
  return 0;
}

long exits(long count, long frames) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += block(frames);
  return sum;
}

__attribute__((noinline)) static void offer(long leave, jmp_buf exit) {
  if (leave) _longjmp(exit, 1);
}

static long offering_block(long leave) {
  jmp_buf exit;
  if (_setjmp(exit)) return 0;
  offer(leave, exit);
  return 1;
}

long blocks(long count, long leave) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += offering_block(leave);
  return sum;
}

static long direct_fib(long n) { return n < 2 ? n : direct_fib(n - 1) + direct_fib(n - 2); }

static long direct_tak(long x, long y, long z) {
  if (y >= x) return z;
  return direct_tak(direct_tak(x - 1, y, z), direct_tak(y - 1, z, x), direct_tak(z - 1, x, y));
}

long fib(long n, long unused) { return direct_fib(n); }
long tak(long n, long unused) { return direct_tak(3 * n, 2 * n, n); }

static long pointer_fib(long), pointer_tak(long, long, long);
long (*fib_callee)(long) = pointer_fib, (*tak_callee)(long, long, long) = pointer_tak;

static long pointer_fib(long n) {
  long (*callee)(long) = fib_callee;
  return n < 2 ? n : callee(n - 1) + callee(n - 2);
}

static long pointer_tak(long x, long y, long z) {
  long (*callee)(long, long, long) = tak_callee;
  return y < x ? callee(callee(x - 1, y, z), callee(y - 1, z, x), callee(z - 1, x, y)) : z;
}

long unknown_fib(long n, long unused) { return pointer_fib(n); }
long unknown_tak(long n, long unused) { return pointer_tak(3 * n, 2 * n, n); }
