#include "trace/helper.h"

#include <sched.h>

int lk_processor_count(void)
{
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
}

bool lk_helper_start(pthread_t *thread, void *(*work)(void *), void *context)
{
    cpu_set_t others;
    pthread_attr_t attributes;
    if (sched_getaffinity(0, sizeof others, &others) || CPU_COUNT(&others) < 2 || pthread_attr_init(&attributes))
        return false;
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    bool is_started = pthread_create(thread, &attributes, work, context) == 0;
    pthread_attr_destroy(&attributes);
    return is_started;
}
