/* Calls the kernel that a macro names, and prints its result and the CPU seconds that it took. */

#include <stdint.h>
#include <stdio.h>
#include <time.h>

intptr_t fib(intptr_t), fib_iterative(intptr_t), gcd(intptr_t, intptr_t);
intptr_t mul_add(intptr_t, intptr_t, intptr_t);
const uint8_t *render(void);

static uintptr_t work(void) {
  uintptr_t sum = 0;
#if defined KERNEL_fib
  sum = fib(38);
#elif defined KERNEL_fib_iterative
  for (intptr_t i = 0; i < 1000; i++) sum += fib_iterative(300000 + i);
#elif defined KERNEL_mul_add
  for (intptr_t i = 0; i < 80000000; i++) sum = mul_add(sum, 3, i);
#elif defined KERNEL_gcd
  for (intptr_t x = 1; x <= 1500; x++)
    for (intptr_t y = 1; y <= 1500; y++) sum += gcd(x, y);
#elif defined KERNEL_render
  const uint8_t *pixels = render();
  for (intptr_t i = 0; i < 2048 * 2048; i++) sum = sum * 31 + pixels[i];
#endif
  return sum;
}

int main(void) {
  clock_t start = clock();
  uintptr_t result = work();
  printf("%ju %f\n", (uintmax_t)result, (double)(clock() - start) / CLOCKS_PER_SEC);
}
