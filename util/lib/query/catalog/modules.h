#include "query/catalog.h"
