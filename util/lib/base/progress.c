#include "base/progress.h"

void (*lk_progress_listener)(enum lk_work work, uint64_t amount);
