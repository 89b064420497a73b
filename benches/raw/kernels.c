/* The examples' functions in C. */

#include <stdint.h>

intptr_t fib(intptr_t n) { return n <= 1 ? 1 : fib(n - 1) + fib(n - 2); }

intptr_t fib_iterative(intptr_t n) {
  uintptr_t previous = 1, current = 1;
  for (intptr_t i = 1; i < n; i++) {
    uintptr_t next = previous + current;
    previous = current;
    current = next;
  }
  return current;
}

intptr_t mul_add(intptr_t x, intptr_t y, intptr_t z) { return (uintptr_t)x * y + z; }

intptr_t gcd(intptr_t x, intptr_t y) {
  while (x != y) {
    if (x < y)
      y -= x;
    else
      x -= y;
  }
  return x;
}

#define SIDE 2048

static uint8_t pixels[SIDE * SIDE];

static intptr_t escape_time(double cr, double ci) {
  double zr = 0, zi = 0;
  intptr_t steps = 0;
  for (; steps < 255; steps++) {
    double rr = zr * zr, ii = zi * zi;
    if (!(rr + ii < 4)) break;
    double ri = zr * zi;
    zr = rr - ii + cr;
    zi = ri + ri + ci;
  }
  return steps;
}

const uint8_t *render(void) {
  for (intptr_t y = 0; y < SIDE; y++)
    for (intptr_t x = 0; x < SIDE; x++)
      pixels[y * SIDE + x] = escape_time(x * (3.0 / SIDE) - 2.125, y * (3.0 / SIDE) - 1.5);
  return pixels;
}
