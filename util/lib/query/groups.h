/* The earlier place of this header. */
#include "query/views/trace_groups.h"
