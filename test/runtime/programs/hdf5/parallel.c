#include "datasets.h"

/* Each rank writes its row of 1,000 ints to two datasets: together with the others, and alone. */
CASE(rows)
{
    int rank, ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_all_coll_metadata_ops(access, 1);
    hid_t file = valid(H5Fcreate(arguments[0], H5F_ACC_TRUNC, H5P_DEFAULT, access));
    for (int is_alone = 0; is_alone < 2; is_alone++) {
        hid_t dataset = new_dataset(file, is_alone ? "alone" : "together", 2, DIMS((hsize_t)ranks, 1000), NULL);
        hid_t space = H5Dget_space(dataset);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS((hsize_t)rank, 0), NULL, DIMS(1, 1000), NULL);
        H5Pset_dxpl_mpio(transfer, is_alone ? H5FD_MPIO_INDEPENDENT : H5FD_MPIO_COLLECTIVE);
        write_part(dataset, space, transfer);
        H5Dclose(dataset);
    }
    H5Pclose(access);
    CHECK(H5Fclose(file) >= 0);
    MPI_Finalize();
}
