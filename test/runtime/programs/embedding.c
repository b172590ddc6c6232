/* Runs a script in an interpreter of its own, twice over, and writes before and after. */
#include <Python.h>
#include <fcntl.h>

static __attribute__((noinline)) void put(const char *path)
{
    int fd = open(path, O_CREAT | O_WRONLY | O_APPEND, 0600);
    if (write(fd, "x", 1) != 1 || close(fd))
        abort();
}

static __attribute__((noinline)) int run_script(const char *path)
{
    Py_Initialize();
    int status = PyRun_SimpleFileEx(fopen(path, "r"), path, 1);
    return Py_FinalizeEx() || status;
}

int main(int count, char **words)
{
    put("native");
    int status = run_script(words[count - 1]);
    status |= run_script(words[count - 1]);
    put("native");
    /* A program that names a type may get a copy of it, which the interpreter then uses too. */
    return status || !PyCode_Type.tp_name || !PyUnicode_Type.tp_name;
}
