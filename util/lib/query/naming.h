/* The earlier place of this header. */
#include "query/catalog/components.h"
