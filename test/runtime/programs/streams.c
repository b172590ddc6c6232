/* Stream calls whose right counts are known. The file `in` has 100 lines of 10 bytes. */
#include "cases.h"

#include <err.h>
#include <error.h>
#include <locale.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <wchar.h>

CASE(unlocked)
{
    FILE *in = open_stream("in", "r"), *out = open_stream("out", "w");
    CHECK(fread_unlocked(block, 1, 100, in) == 100 && fgets_unlocked(block, 100, in));
    CHECK(fwrite_unlocked(block, 1, 100, out) == 100 && fputs_unlocked(block, out) >= 0);
    CHECK(fputc_unlocked(fgetc_unlocked(in), out) != EOF && putc_unlocked(getc_unlocked(in), out) != EOF);
    CHECK(fflush_unlocked(out) == 0);
}

CASE(lines)
{
    FILE *in = open_stream("in", "r");
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, in) > 0;)
        continue;
    free(line);
}

CASE(lines_with_nul)
{
    FILE *in = open_stream("in", "r");
    while (fgets(block, 7, in))
        continue;
}

CASE(characters)
{
    FILE *in = open_stream("in", "r"), *out = open_stream("out", "w");
    for (int c; (c = getc(in)) != EOF;)
        putc(c, out);
    CHECK(puts("123456789") >= 0 && putchar('x') == 'x' && dprintf(create("direct"), "%05d", 1) == 5);
}

/* Nothing is closed or flushed: the last buffer of each stream is left to the exit. */
CASE(inlined)
{
    FILE *in = open_stream("in", "r"), *out = open_stream("out", "w");
    for (long i = 0; i < number_argument(0); i++) {
        putc_unlocked(getc_unlocked(in), out);
        if (i % 7001 == 7000)
            CHECK(fflush(NULL) == 0);
    }
}

CASE(buffer_emptied)
{
    FILE *out = open_stream("out", "w");
    for (int i = 0; i < 100; i++)
        putc_unlocked('x', out);
    if (strcmp(arguments[0], "setbuf") == 0)
        setbuf(out, NULL);
    else if (strcmp(arguments[0], "setbuffer") == 0)
        setbuffer(out, block + 4096, 4096);
    else
        CHECK(fcloseall() == 0);
    CHECK(fwrite(block, 1, 50, out) == 50);
}

CASE(purged)
{
    FILE *in = open_stream("in", "r");
    CHECK(setvbuf(in, block + 4096, _IOFBF, 256) == 0 && fread(block, 1, 10, in) == 10);
    __fpurge(in);
    CHECK(fread(block, 1, 10, in) == 10 && ftell(in) == 266);
}

CASE(pushed_back)
{
    FILE *in = open_stream("in", "r");
    for (int i = 0; i < 10; i++)
        CHECK(ungetc(fgetc(in), in) != EOF);
}

CASE(scanned)
{
    FILE *in = open_stream("in", "r");
    for (char word[16]; fscanf(in, "%15s", word) == 1;)
        continue;
}

CASE(scanf_is_unchanged)
{
    float value = 0;
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], "1.5s ", 5) == 5);
    FILE *in = fdopen(ends[0], "r");
    errno = EDOM;
    CHECK(fscanf(in, "%as", &value) == 1 && value == 1.5f && errno == EDOM);
}

CASE(from_descriptor)
{
    int fd = open("in", O_RDONLY);
    CHECK(lseek(fd, 500, SEEK_SET) == 500 && fread(block, 1, 100, fdopen(fd, "r")) == 100);

    /* As NumPy saves an array. */
    put(fd = create("out"), 128);
    FILE *out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    for (int i = 0; i < 1000; i++)
        CHECK(fwrite(block, 8, 1000, out) == 1000);
    CHECK(fclose(out) == 0);
    put(fd, 1);
}

CASE(filenos)
{
    FILE *in = open_stream("in", "r");
    for (int i = 0; i < 3; i++)
        CHECK(fileno(in) > 2);
    CHECK(fgetc(in) != EOF);
}

CASE(positions)
{
    FILE *stream = open_stream("in", "r+");
    fpos_t mark;
    CHECK(!fseek(stream, -100, SEEK_END) && !fgetpos(stream, &mark) && fread(block, 30, 4, stream) == 3);
    CHECK(!fsetpos(stream, &mark) && fputs("ab", stream) >= 0 && !fflush(stream));
    rewind(stream);
    CHECK(getw(stream) != EOF && !fseek(stream, 6, SEEK_CUR) && !putw(7, stream) && fwrite(block, 0, 5, stream) == 0);
    CHECK(freopen("out", "w", stream) && fputc('x', stream) == 'x' && !fclose(stream));
}

CASE(temporary)
{
    FILE *stream = tmpfile();
    CHECK(stream && fwrite(block, 1, 100, stream) == 100 && fclose(stream) == 0);
}

CASE(in_memory)
{
    char *text;
    size_t size;
    FILE *growing = open_memstream(&text, &size), *fixed = fmemopen(block, 100, "w");
    CHECK(fputs("abc", growing) >= 0 && fputs("de", fixed) >= 0 && !fclose(growing) && !fclose(fixed) && size == 3);
    free(text);
}

CASE(wide)
{
    CHECK(setlocale(LC_ALL, "C.UTF-8"));
    FILE *out = open_stream("out", "w");
    CHECK(fputwc(L'\u00e9', out) != WEOF && fputws(L"a\u20ac\n", out) >= 0 && fwprintf(out, L"%d\u00e9\n", 42) == 4);
    CHECK(fclose(out) == 0);
    FILE *in = open_stream("out", "r");
    wchar_t line[16];
    while (fgetws(line, 16, in))
        continue;
}

CASE(messages)
{
    errno = ENOENT;
    perror("first");
    warnx("second %d", 2);
    putchar_unlocked('a');
    putchar_unlocked('b');
    error(0, EPERM, "third %600d", 3);
    for (int i = 0; i < 5; i++)
        putchar_unlocked('c');
    error(7, 0, "last");
}

static void *print_a_share(void *stream)
{
    for (int i = 0; i < 20000; i++) {
        CHECK(fputs("0123456", stream) >= 0);
        if (i % 100 == 99) {
            flockfile(stream);
            putc_unlocked('\n', stream);
            funlockfile(stream);
        }
    }
    return NULL;
}

CASE(threads)
{
    FILE *out = open_stream("out", "w");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, print_a_share, out) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    CHECK(fclose(out) == 0);
}

CASE(single_bytes)
{
    FILE *out = open_stream("out", "w");
    for (long i = 0; i < 2 * number_argument(0); i++)
        CHECK(fprintf(out, "%c", 'a') == 1 || i < 0);
    CHECK(fclose(out) == 0);
    FILE *in = open_stream("out", "r");
    for (long i = 0; i < number_argument(0); i++)
        CHECK(fscanf(in, "%c", block) == 1 && fread(block, 1, unknown(1), in) == 1);
}
