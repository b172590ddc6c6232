/*
 * Words that threads share without a lock, where any recent value will do: hints, and facts that only ever come true.
 * These cost what a plain access does, and tell the compiler and the race detector that the sharing is meant.
 */
#ifndef LK_BASE_RELAXED_H
#define LK_BASE_RELAXED_H

#define LK_LOAD_RELAXED(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define LK_STORE_RELAXED(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

/* Adds, but may lose what another thread adds at the same moment. */
#define LK_ADD_RELAXED(word, amount) LK_STORE_RELAXED(word, LK_LOAD_RELAXED(word) + (amount))

/* For a function that reads what another thread may be changing, and checks afterwards whether it did. */
#define LK_CHECKS_FOR_RACES __attribute__((no_sanitize_thread))

#endif
