/* The earlier place of this header. */
#include "query/aggregate/grid.h"
