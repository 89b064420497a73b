#include <stdint.h>

intptr_t descend(intptr_t);

intptr_t descend_in_c(intptr_t n) { return descend(n + 1) + 1; }

int main(void) { return (int)descend(1); }
