#include <milkwood.h>
#include <stdio.h>

enum { COUNT = 600 };

mw_object make_box(mw_object contents);
mw_object unbox(mw_object box);
mw_object make_weak(mw_object target);
int is_cleared(mw_object weak);
void collect(void);

static mw_root *boxes[COUNT], *weak[COUNT];

static int cleared(void) {
    int count = 0;
    collect();
    for (int i = 0; i < COUNT; i++) count += is_cleared(mw_root_get(weak[i]));
    return count;
}

void use_handles(void) {
    for (int i = 0; i < COUNT; i++) boxes[i] = mw_root_new(make_box(mw_from_integer(-1)));
    collect();
    for (int i = 0; i < COUNT; i++) mw_root_set(boxes[i], make_box(mw_from_integer(i)));
    for (int i = 0; i < COUNT; i++) weak[i] = mw_root_new(make_weak(mw_root_get(boxes[i])));
    printf("cleared while held: %d\n", cleared());

    long sum = 0;
    for (int i = 0; i < COUNT; i++) sum += mw_to_integer(unbox(mw_root_get(boxes[i])));
    printf("sum: %ld\n", sum);

    for (int i = 0; i < COUNT; i++) mw_root_free(boxes[i]);
    mw_root_free(NULL);
    printf("cleared once released: %s\n", cleared() > COUNT - 5 ? "yes" : "no");
}
