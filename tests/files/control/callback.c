#include <milkwood.h>

mw_object called_back(mw_object argument);

mw_object call_back(mw_object argument) { return called_back(argument); }
