#include <milkwood.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char **arguments;

__attribute__((constructor)) static void note_arguments(int count, char **words) {
    (void)count;
    arguments = words;
}

intptr_t argument(intptr_t index) { return atol(arguments[index]); }

mw_object opaque(mw_object object) { return object; }

/* Prints the CPU seconds so far and the resident bytes. */
void report(void) {
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%ld %ld", &size, &resident) != 2) abort();
    fclose(file);
    printf("%f %ld\n", (double)clock() / CLOCKS_PER_SEC, resident * sysconf(_SC_PAGESIZE));
}
