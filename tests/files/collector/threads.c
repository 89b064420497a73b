#include <pthread.h>
#include <stdint.h>

/* Calls `work` on `count` threads at once, each with a small stack, and adds up the results. */
intptr_t on_threads(void *(*work)(void *), intptr_t argument, intptr_t count) {
    pthread_t threads[8];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], &attributes, work, (void *)argument);

    intptr_t sum = 0;
    for (int i = 0; i < count; i++) {
        void *result;
        pthread_join(threads[i], &result);
        sum += (intptr_t)result;
    }
    return sum;
}
