#include "formats/spool/frame_origins.h"

#include <fnmatch.h>
#include <string.h>

/* clang-format off */

/* The last components of the paths of binaries. */
static const char *const runtime_libraries[] = {
    "libc.so*", "libc-[0-9]*", "libm.so*", "libm-[0-9]*", "libpthread[.-]*", "libdl[.-]*", "librt[.-]*", "libnss_*",
    "ld-linux*", "ld-[0-9]*", "ld64.so*", "libgcc_s[.-]*", "libstdc++*", "libc++*", "lib[atlm]san.so*", "libubsan.so*",
    "libgfortran[.-]*", "libquadmath[.-]*", "libifcore*", "libifport*", "libflang*", "libnvf.so*", "libnvc.so*",
    "libpgf*", "libf.so*", "libu.so*", "libfi.so*", "libxlf90*", "libgomp[.-]*", "libomp.so*", "libiomp5*", "libnvomp*",
    "libmpi.so*", "libmpi_*", "libmpich*", "libmpifort*", "libmpicxx*", "libopen-pal*", "libopen-rte*", "libpmi*",
    "mca_*", "libmca_*", "libompitrace*", "libuc[mpst].so*", "libfabric*", "libhwloc*", "libevent_*", "libmpiP*",
    "libboost_mpi*", "libboost_iostreams*", "libboost_filesystem*",
    "libhdf5*", "libnetcdf*", "libpnetcdf*", "libadios*", "libdarshan*", "liblekha*", "libaio.so*", "liburing*",
    "linux-vdso*", "python[23]*", "libpython*", "libffi.so*", "libutil[.-]*", "libresolv[.-]*",
    "libz.so*", "libbz2.so*", "liblzma.so*", "libzstd.so*", NULL};

static const char *const runtime_paths[] = {
    "*/lib-dynload/*", "*/mpi4py/*", "*/h5py/*", "*/netCDF4/*", "*-packages/adios2/*", NULL};

static const char *const package_paths[] = {
    "/usr/bin/*", "/usr/sbin/*", "/usr/lib*", "/bin/*", "/sbin/*", "/lib*/*", "*/site-packages/*", "*/dist-packages/*",
    NULL};

/* Headers whose functions are inlined into the user's. */
static const char *const library_sources[] = {
    "/usr/include/*", "/usr/lib/gcc*", "*/include/c++/*", "*/sysroot/usr/include/*", "*/libstdc++-v3/*",
    "*/libgfortran/*", "*/ompi/mpi/cxx/*", "*/include/highfive/*", NULL};

/* Functions of libraries that may be linked statically, and that may call the user's code in turn. */
static const char *const library_functions[] = {
    "std::*", "__gnu_cxx::*", "__cxxabiv1::*", "(anonymous namespace)::xwrite*", "execute_native_thread_routine",
    "GOMP_*", "gomp_*", "__kmp*", "__libc_*", "_start", "__interceptor_*", "___interceptor_*",
    "H5[A-Z][a-z_]*", "H5[A-Z][A-Z][a-z_]*", "H5TB*", "H5open", "H5close", "H5_init_library", "H5_term_library",
    "H5::*", "HighFive::*", "MPI::*", "netCDF::*", "PnetCDF::*", "adios2::*", "adios2sys::*", NULL};

/* The same, for those that never do. */
static const char *const library_entries[] = {
    "_gfortran_*", "_gfortrani_*", "for_write_*", "for_read_*", "for_open", "for_close", "for__*", "_FortranAio*",
    "MPI_[A-Z]*", "PMPI_*", "pmpi_*", "mpi_file_*_", "ompi_*", "MPIR_*", "ADIOI_*",
    "__h5[a-z]_MOD_*", "__h5[a-z][a-z]_MOD_*", "__h5_gen_MOD_*", "__h5lib_MOD_*", "h5[a-z]*_f", "h5[a-z]*_f_c",
    "h5[a-z]*_c", "h5[ad]write_*kind_*", "h5[ad]read_*kind_*",
    "nc_put_*", "nc_get_*", "nc_def_*", "nc_inq*", "nc_open", "nc_open_par", "nc_create", "nc_create_par", "nc_close",
    "nc_sync", "nc_enddef", "nc_redef", "nc_abort", "nc__*", "NC_*", "NC[34]_*",
    "nf_put_*", "nf_get_*", "nf_open*", "nf_create*", "nf_close*", "nf_sync*", "nf_enddef*", "nf90_*",
    "__netcdf_MOD_*", "ncmpi_*", "ncmpio_*", "nfmpi_*", "nf90mpi_*", "__pnetcdf_MOD_*", NULL};

/* clang-format on */

static bool matches_any(const char *const *patterns, const char *text)
{
    for (; text && *patterns; patterns++)
        if ((**patterns == *text || **patterns == '*') && fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

enum lekha_frame_origin lk_origin_of_binary(const char *path)
{
    if (matches_any(runtime_libraries, basename(path)) || matches_any(runtime_paths, path))
        return LEKHA_FRAME_OF_RUNTIME;
    return matches_any(package_paths, path) ? LEKHA_FRAME_OF_PACKAGE : LEKHA_FRAME_OF_USER;
}

enum lk_library_role lk_library_role_of(const char *function, const char *file)
{
    return matches_any(library_entries, function)                                           ? LK_LIBRARY_ENTRY
           : matches_any(library_functions, function) || matches_any(library_sources, file) ? LK_LIBRARY_FUNCTION
                                                                                            : LK_OTHER_FUNCTION;
}
