#include "trace/relay.h"

#include "trace/helper.h"

/* The slot that was taken last is still in use. */
static size_t slots_in_use(const struct lk_relay *relay)
{
    return relay->filled - relay->taken + 1;
}

static void *fill_slots(void *context)
{
    struct lk_relay *relay = context;
    pthread_mutex_lock(&relay->lock);
    while (!relay->has_ended) {
        if (slots_in_use(relay) == relay->slots) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        size_t slot = relay->filled % relay->slots;
        pthread_mutex_unlock(&relay->lock);
        bool is_filled = relay->fill(relay->context, slot);
        pthread_mutex_lock(&relay->lock);
        relay->filled += is_filled;
        relay->has_ended |= !is_filled;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

void lk_relay_start(struct lk_relay *relay)
{
    if (relay->has_thread)
        return;
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    relay->has_thread = lk_helper_start(&relay->thread, fill_slots, relay);
}

ssize_t lk_relay_next(struct lk_relay *relay)
{
    if (!relay->has_thread) {
        relay->has_ended = relay->has_ended || !relay->fill(relay->context, relay->filled % relay->slots);
        relay->filled += !relay->has_ended;
        return relay->has_ended ? -1 : (ssize_t)(relay->taken++ % relay->slots);
    }
    pthread_mutex_lock(&relay->lock);
    while (relay->taken == relay->filled && !relay->has_ended)
        pthread_cond_wait(&relay->changed, &relay->lock);
    ssize_t slot = relay->taken < relay->filled ? (ssize_t)(relay->taken++ % relay->slots) : -1;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return slot;
}

void lk_relay_stop(struct lk_relay *relay)
{
    if (!relay->has_thread)
        return;
    pthread_mutex_lock(&relay->lock);
    relay->has_ended = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    pthread_join(relay->thread, NULL);
    relay->has_thread = false;
}
