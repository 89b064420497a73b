#include <milkwood.h>

typedef intptr_t callback(mw_object data, intptr_t n);

intptr_t sum_over(intptr_t from, intptr_t to, callback *function, mw_object data) {
    intptr_t sum = 0;
    for (intptr_t n = from; n <= to; n++) sum += function(data, n);
    return sum;
}

static mw_root *remembered;

void remember(mw_object data) { remembered = mw_root_new(data); }

intptr_t call_remembered(callback *function, intptr_t n) {
    intptr_t result = function(mw_root_get(remembered), n);
    mw_root_free(remembered);
    return result;
}
