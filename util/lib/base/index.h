#include "base/map.h" /* The old name of that header. */
