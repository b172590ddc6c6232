#include "query/views.h"
