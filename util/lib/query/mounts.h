/* The earlier place of this header. */
#include "query/catalog/mounts.h"
