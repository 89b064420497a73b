/* Calls the kernel that the arguments name, and prints its result and the CPU seconds it took. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNELS(X) \
  X(dispatch_one) X(dispatch_two) X(blocks) X(exits) X(fib) X(tak) X(unknown_fib) X(unknown_tak)

#define DECLARE(name) long name(long, long);
KERNELS(DECLARE)

int main(int argc, char **argv) {
  long (*kernel)(long, long) = NULL;
#define CHOOSE(name) \
  if (argc == 4 && strcmp(argv[1], #name) == 0) kernel = name;
  KERNELS(CHOOSE)
  if (!kernel) return 2;

  clock_t start = clock();
  long result = kernel(atol(argv[2]), atol(argv[3]));
  printf("%ld %f\n", result, (double)(clock() - start) / CLOCKS_PER_SEC);
}
