/* The earlier place of this header. */
#include "query/records/stripes.h"
