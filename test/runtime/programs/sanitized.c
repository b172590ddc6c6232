/* A program for AddressSanitizer that has options of its own. With an argument, it leaks. */
#include <stdio.h>
#include <stdlib.h>

const char *__asan_default_options(void)
{
    return "exitcode=42";
}

int main(int argc, char **argv __attribute__((unused)))
{
    FILE *out = fopen("out", "w");
    for (int i = 1; i < 100 * (argc - 1); i++) // NOLINT(clang-analyzer-unix.Malloc): the leak is wanted.
        fprintf(stdout, "%.0s", (char *)calloc(1, 10));
    return fputs("0123456789", out) < 0 || fclose(out);
}
