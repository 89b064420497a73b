#include <pthread.h>
#include <stddef.h>

void overflow(void);

static void *work(void *unused) {
    overflow();
    overflow();
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    return pthread_create(&thread, &attributes, work, NULL) || pthread_join(thread, NULL);
}
