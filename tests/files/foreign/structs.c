#include <milkwood.h>

struct pair { mw_object a, b; };
struct arguments { mw_object both[2]; int8_t unused; };
struct bytes { uint8_t at[3]; };

struct pair apply_pair(mw_object function, struct arguments);

struct pair apply_in_c(mw_object function) {
    return apply_pair(function, (struct arguments){{mw_from_integer(1), mw_from_integer(2)}, 0});
}

int sum_array(struct bytes bytes) { return bytes.at[0] + bytes.at[1] + bytes.at[2]; }
