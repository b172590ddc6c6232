/* Under QEMU 7.2, POWER's 16-byte compare-and-swap never succeeds. The runtime is linked with this in its place. */
typedef unsigned __int128 wide;

__attribute__((visibility("hidden"))) wide locked_swap(wide *word, wide expected,
                                                       wide desired) __asm__("__sync_val_compare_and_swap_16");

wide locked_swap(wide *word, wide expected, wide desired)
{
    static int lock;
    while (__sync_lock_test_and_set(&lock, 1))
        continue;
    wide found = *word;
    if (found == expected)
        *word = desired;
    __sync_lock_release(&lock);
    return found;
}
