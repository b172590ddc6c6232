/* Stands in for HDF5 1.8, whose ids have 32 bits, and for a plugin that uses it. */
#include <string.h>

int H5get_libversion(unsigned *major, unsigned *minor, unsigned *release)
{
    *major = 1;
    *minor = 8;
    *release = 21;
    return 0;
}

int H5Dcreate2(int place, const char *name, int type, int space, int link, int creation, int access)
{
    return place + (int)strlen(name) + type + space + link + creation - access;
}

int save(const char *name, int count)
{
    return H5Dcreate2(count, name, 1, 2, 3, 4, 500) != count + (int)strlen(name) - 490;
}
