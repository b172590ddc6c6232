/*
 * A plugin for hdf5/host.c that stands in for future releases of the three libraries or, without FUTURE, for a library
 * of another kind that has a function named nc_close.
 */
#ifdef FUTURE
const char *nc_inq_libvers(void)
{
    return "5.0.1 of some day";
}

const char *ncmpi_inq_libvers(void)
{
    return "2.0.0 of some day";
}

const int adios2_version_major = 3, adios2_version_minor = 0, adios2_version_patch = 0;
void get_io(void) __asm__("_ZN6adios24core6Engine5GetIOEv");
void get_io(void)
{
}
#endif

int begin_step(void *engine, int mode,
               float timeout) __asm__("_ZN6adios24core6engine9BP5Reader9BeginStepENS_8StepModeEf");
int begin_step(void *engine, int mode, float timeout)
{
    return !engine + mode + (int)timeout;
}

int nc_close(int file)
{
    return file + 1;
}

int ncmpi_close(int file)
{
    return file + 2;
}

int save(const char *name __attribute__((unused)), int count)
{
    return nc_close(count) != count + 1 || ncmpi_close(count) != count + 2 || begin_step(0, count, 30) != count + 31;
}
