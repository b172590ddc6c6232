/* The earlier place of this header. */
#include "query/records/autoperf.h"
