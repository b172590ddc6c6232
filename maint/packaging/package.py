"""The recipe for Spack 1.0 and later. `make dist` fills in the version, place and checksum of its archive."""
from spack.package import depends_on, requires, variant, version  # type: ignore[import]
from spack_repo.builtin.build_systems.makefile import MakefilePackage  # type: ignore[import]


class Lekha(MakefilePackage):  # type: ignore[misc]
    """Shows where an HPC program's time and bytes go: I/O, MPI and the program's own regions."""

    url = "@URL@"
    version("@VERSION@", sha256="@SHA256@")

    requires("platform=linux")

    variant("mpi", default=True, description="Record MPI calls")
    variant("hdf5", default=True, description="Build lekha-to-h5")
    variant("libarchive", default=True, description="Read archives and compressed files")
    variant("libdeflate", default=True, description="Read Darshan logs faster")
    variant("jansson", default=True, description="Write the workflow layout of JSON")
    variant("elfutils", default=True, description="Name call sites by function, file and line")
    variant("otf", default=False, description="Build lekha-to-otf")
    variant("otf2", default=False, description="Build lekha-to-otf2")
    variant("adios2", default=False, description="Build lekha-to-adios")

    depends_on("c", type="build")
    depends_on("gmake@4.2:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("zlib-api")
    depends_on("bzip2")
    depends_on("zstd")
    depends_on("mpi", when="+mpi")
    depends_on("hdf5@1.10.3:", when="+hdf5")
    depends_on("libarchive", when="+libarchive")
    depends_on("libdeflate", when="+libdeflate")
    depends_on("jansson@2.14:", when="+jansson")
    depends_on("elfutils", when="+elfutils")
    depends_on("otf", when="+otf")
    depends_on("otf2@3:", when="+otf2")
    depends_on("adios2~mpi", when="+adios2")

    @property
    def build_targets(self) -> "list[str]":
        """Exactly the chosen libraries: none is taken from the system, and a missing one stops the build."""
        names = ["mpi", "hdf5", "libarchive", "libdeflate", "jansson", "elfutils", "otf", "otf2", "adios2"]
        chosen = [name for name in names if self.spec.satisfies(f"+{name}")]
        wrapper = [f"MPICC={self.spec['mpi'].mpicc}"] if "mpi" in chosen else []
        adios2 = [f"ADIOS2_ROOT={self.spec['adios2'].prefix}"] if "adios2" in chosen else []
        return ["WITHOUT=all", f"WITH={','.join(chosen)}", *wrapper, *adios2]

    @property
    def install_targets(self) -> "list[str]":
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]
