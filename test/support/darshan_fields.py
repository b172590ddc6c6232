"""The fields of Darshan's records in stored order, after the id and the rank.

These lists are facts of Darshan's format, checked against real logs. They must never be derived from lekha's schema or
from docs/tables.md: tests build logs from them to find fields that lekha has in the wrong place.

A name is Darshan's counter in lower case, without its module's prefix. Braces expand as in a shell.
"""
import re
from collections import namedtuple


def expand(text):
    def expand_word(word):
        braces = re.search(r"\{(.*?)\}", word)
        if not braces:
            return [word]
        return [name for choice in braces[1].split(",")
                for name in expand_word(word[:braces.start()] + choice + word[braces.end():])]

    return [name for word in text.split() for name in expand_word(word)]


def without(names, text):
    return [name for name in names if name not in expand(text)]


def is_real(name):
    """Whether the field is a double. Darshan's names say so, by F_ or, in AutoPerf, by _TIME."""
    return name.startswith("f_") or name.endswith("_time")


SIZES = "{0_100,100_1k,1k_10k,10k_100k,100k_1m,1m_4m,4m_10m,10m_100m,100m_1g,1g_plus}"
PLAIN_SIZES, AGGREGATE_SIZES = "size_{read,write}_" + SIZES, "size_{read,write}_agg_" + SIZES
STRIDES = "stride{1,2,3,4}_stride stride{1,2,3,4}_count"
ACCESSES = "access{1,2,3,4}_access access{1,2,3,4}_count"
SHAPES = " ".join(f"access{n}_access access{n}_{{length,stride}}_d{{1,2,3,4,5}}" for n in range(1, 5))
SHAPES += " access{1,2,3,4}_count"
RANKS = "{fastest,slowest}_rank{,_bytes}"
TIMES = ("f_{open,read,write,close}_start_timestamp f_{open,read,write,close}_end_timestamp f_{read,write,meta}_time "
         "f_max_{read,write}_time f_{fastest,slowest}_rank_time")
VARIANCES = "f_variance_rank_{time,bytes}"
BYTES, SLOWEST_SIZES = "bytes_{read,written}", "max_{read,write}_time_size"
PATTERN = ("max_byte_{read,written} consec_{reads,writes} seq_{reads,writes} rw_switches "
           "{mem,file}_{not_aligned,alignment}")
MPI_CALLS = "{indep,coll}_opens {indep,coll,split,nb}_{reads,writes} syncs"

POSIX = expand(f"""opens filenos dups reads writes seeks stats mmaps fsyncs fdsyncs rename_sources rename_targets
    renamed_from mode {BYTES} {PATTERN} {SLOWEST_SIZES} {PLAIN_SIZES} {STRIDES} {ACCESSES} {RANKS} {TIMES}
    {VARIANCES}""")
MPIIO = expand(f"""{MPI_CALLS} hints views mode {BYTES} rw_switches {SLOWEST_SIZES} {AGGREGATE_SIZES} {ACCESSES} {RANKS}
    {TIMES} {VARIANCES}""")
STDIO = expand(f"""opens fdopens reads writes seeks flushes bytes_written bytes_read max_byte_read max_byte_written
    {RANKS} f_{{meta,write,read}}_time f_{{open,close,write,read}}_start_timestamp
    f_{{open,close,write,read}}_end_timestamp f_{{fastest,slowest}}_rank_time {VARIANCES}""")
H5F = expand("opens flushes use_mpiio f_{open,close}_start_timestamp f_{open,close}_end_timestamp f_meta_time")
H5D = expand(f"""file_rec_id opens reads writes flushes {BYTES} rw_switches {{regular,irregular}}_hyperslab_selects
    point_selects {SLOWEST_SIZES} {AGGREGATE_SIZES} {SHAPES} dataspace_ndims dataspace_npoints datatype_size
    chunk_size_d{{1,2,3,4,5}} use_mpiio_collective use_deprecated {RANKS} {TIMES} {VARIANCES}""")
PNETCDF_FILE = expand(f"""creates opens redefs indep_waits coll_waits syncs {BYTES} wait_failures
    f_{{open,close,wait}}_start_timestamp f_{{open,close,wait}}_end_timestamp f_meta_time f_wait_time""")
PNETCDF_VAR = expand(f"""file_rec_id opens {{indep,coll,nb}}_{{reads,writes}} {BYTES} rw_switches
    {{put,get}}_var{{,1,a,s,m,n,d}} {{iput,iget,bput}}_var{{,1,a,s,m,n}} {SLOWEST_SIZES} {AGGREGATE_SIZES} {SHAPES}
    ndims npoints datatype_size is_record_var {RANKS} {TIMES} {VARIANCES}""")
BGQ = expand("csjobid nnodes rankspernode ddrpernode {i,a,b,c,d,e}nodes torusenabled f_timestamp")
DFS = expand(f"""opens global_opens lookups dups reads readxs writes writexs nb_reads nb_writes get_sizes punches
    removes stats {BYTES} rw_switches {SLOWEST_SIZES} {PLAIN_SIZES} {ACCESSES} chunk_size {RANKS} {TIMES}
    pool_uuid cont_uuid""")
DAOS = expand(f"""obj_{{opens,fetches,updates,punches}} obj_{{dkey,akey}}_punches obj_{{dkey,akey,recx}}_lists
    array_{{opens,reads,writes,get_sizes,set_sizes,stats,punches,destroys}}
    kv_{{opens,gets,puts,removes,lists,destroys}} nb_ops {BYTES} rw_switches {SLOWEST_SIZES} {PLAIN_SIZES} {ACCESSES}
    obj_otype array_cell_size array_chunk_size {RANKS} {TIMES} pool_uuid cont_uuid oid_hi oid_lo""")
FLITS = "incoming_flit_vc{0,1,2,3,4,5,6,7}"
APXC = expand("group chassis blade node")
APXC += [f"ar_rtr_{tile}_inq_prf_{counter}" for tile in expand("{0,1,2,3,4}_{0,1,2,3,4,5,6,7}")
         for counter in expand(f"{FLITS} rowbus_stall_cnt")]
APXC += [f"ar_rtr_pt_5_{tile}_inq_prf_{counter}" for tile in range(8)
         for counter in expand("incoming_flit_vc{0,4} {req,rsp}_rowbus_stall_cnt")]

COLLECTIVES = "{bcast,gather,gatherv,scatter,scatterv,scan,exscan,allgather,allgatherv,reduce,allreduce," \
              "reduce_scatter,alltoall,alltoallv,alltoallw}"
# The functions of APMPI, and whether it counts their bytes.
MPI_FUNCTIONS = [(name, has_bytes) for text, has_bytes in [
    ("{,s,r,b}send recv sendrecv sendrecv_replace i{,s,r,b}send irecv", True),
    ("probe iprobe {test,wait}{,any,all,some} barrier ibarrier", False),
    (f"{{,i}}{COLLECTIVES} put get accumulate get_accumulate", True),
    ("fetch_and_op compare_and_swap win_{fence,start,complete,post,wait,test,lock,unlock,unlock_all} "
     "win_flush{,_local}{,_all} win_sync", False)] for name in expand(text)]
MESSAGES = "total_bytes msg_size_agg_{0_256,256_1k,1k_8k,8k_256k,256k_1m,1m_plus}"
APMPI = [f"mpi_{name}_{counter}" for name, has_bytes in MPI_FUNCTIONS
         for counter in expand("call_count " + MESSAGES * has_bytes)]
APMPI += [f"mpi_{name}_{kind}_time" for name, _ in MPI_FUNCTIONS for kind in ("total", "min", "max")]
APMPI += expand(f"""mpi_barrier_total_sync_time mpi_{COLLECTIVES}_total_sync_time mpi_total_comm{{,_sync}}_time
    mpi_processor_name""")

# `size` is that of Darshan's own struct. A field of None is a word without a column in `table`; a field that is listed
# twice is the sum of two words. `zeros` are the columns that the version lacks and that read as 0, not as absent.
Layout = namedtuple("Layout", "module version table size fields zeros", defaults=[()])
LATER_TIMES = "f_close_start_timestamp f_open_end_timestamp"
POSIX_3 = without(POSIX, "filenos dups rename_sources rename_targets renamed_from")
POSIX_2 = without(POSIX_3, LATER_TIMES)
H5F_2 = without(H5F, "flushes use_mpiio f_meta_time")
LAYOUTS = {(layout.module, layout.version): layout for layout in [
    Layout("POSIX", 4, "posix", 704, POSIX),
    Layout("POSIX", 3, "posix", 664, POSIX_3, ["renamed_from"]),
    Layout("POSIX", 2, "posix", 648, POSIX_2, ["renamed_from"]),
    Layout("POSIX", 1, "posix", 680, POSIX_2[:6] + [None] * 4 + POSIX_2[6:], ["renamed_from"]),
    Layout("MPI-IO", 3, "mpiio", 560, MPIIO),
    *(Layout("MPI-IO", version, "mpiio", 544, without(MPIIO, LATER_TIMES)) for version in (1, 2)),
    Layout("STDIO", 2, "stdio", 248, STDIO),
    Layout("STDIO", 1, "stdio", 240, without(STDIO, "fdopens")),
    Layout("H5F", 3, "h5f", 80, H5F),
    Layout("H5F", 2, "h5f", 56, H5F_2),
    Layout("H5F", 1, "h5f", 40, without(H5F_2, LATER_TIMES)),
    Layout("H5D", 2, "h5d", 912, H5D),
    Layout("H5D", 1, "h5d", 904, without(H5D, "file_rec_id"), ["file_rec_id"]),
    Layout("PNETCDF_FILE", 3, "pnetcdf_file", 152, PNETCDF_FILE),
    Layout("PNETCDF_FILE", 2, "pnetcdf_file", 64, ["opens", *H5F_2]),
    Layout("PNETCDF_FILE", 1, "pnetcdf_file", 48, ["opens", *without(H5F_2, LATER_TIMES)]),
    Layout("PNETCDF_VAR", 1, "pnetcdf_var", 1120, PNETCDF_VAR),
    Layout("BG/Q", 2, "bgq", 112, BGQ),
    Layout("BG/Q", 1, "bgq", 120, [None, *BGQ]),
    Layout("DFS", 1, "dfs", 584, DFS),
    Layout("DAOS", 1, "daos", 696, DAOS),
    Layout("APXC", 1, "apxc", 3184, APXC),
    Layout("APMPI", 1, "apmpi", 5232, APMPI),
]}

# The one record of 1.x and 2.x logs, as (lekha's table, its column, the first log version that has the field).
OLD_FIELDS = [(table, name, since) for table, text, since in [
    ("mpiio", MPI_CALLS, "1.21"),
    ("posix", "reads writes opens seeks stats mmaps", "1.21"),
    ("stdio", "reads writes opens seeks", "1.21"),
    ("posix", "fsyncs fdsyncs", "1.21"),
    ("cp", "{indep,coll}_nc_opens", "1.22"),
    ("h5f", "opens", "1.22"),
    ("cp", """combiner_{named,dup,contiguous,vector} combiner_hvector{_integer,} combiner_indexed
        combiner_hindexed{_integer,} combiner_indexed_block combiner_struct{_integer,} combiner_{subarray,darray}
        combiner_f90_{real,complex,integer} combiner_resized""", "1.21"),
    ("mpiio", "hints views", "1.21"),
    ("posix", f"mode {BYTES} {PATTERN}", "1.21"),
    ("posix", SLOWEST_SIZES, "1.22"),
    ("posix", PLAIN_SIZES, "1.21"),
    ("mpiio", AGGREGATE_SIZES, "1.21"),
    ("cp", "extent_{read,write}_" + SIZES, "1.21"),
    ("posix", f"{STRIDES} {ACCESSES}", "1.21"),
    ("cp", "device size_at_open", "1.23"),
    ("posix", RANKS, "2.00"),
    ("posix", "f_{open,read,write}_start_timestamp f_{close,read,write}_end_timestamp f_{read,write,meta}_time",
     "1.21"),
    ("mpiio", "f_{meta,read,write}_time", "1.21"),
    ("posix", "f_max_{read,write}_time", "1.22"),
    ("posix", f"f_{{fastest,slowest}}_rank_time {VARIANCES}", "2.00")] for name in expand(text)]
