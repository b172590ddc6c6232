#include "formats/save.h"
