/* The earlier place of this header. */
#include "query/views/reduce.h"
