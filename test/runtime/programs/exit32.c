/* A program for 32-bit x86 that needs no library. It exits with status 7. */
void _start(void)
{
    __asm__ volatile("int $0x80" : : "a"(1), "b"(7));
}
