#include "export/report.h"
