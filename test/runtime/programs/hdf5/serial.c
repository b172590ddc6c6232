#include "datasets.h"

#include <pthread.h>
#include <signal.h>

CASE(counters)
{
    hid_t file = new_file("f.h5"), dataset = new_dataset(file, "d", 2, DIMS(20, 30), DIMS(5, 6));
    hid_t space = H5Dget_space(write_all(dataset));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, 0), DIMS(4, 7), DIMS(2, 3), DIMS(2, 5));
    for (int i = 0; i < 3; i++)
        write_part(dataset, space, H5P_DEFAULT);
    read_all(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_OR, DIMS(19, 29), NULL, DIMS(1, 1), NULL);
    write_part(dataset, space, H5P_DEFAULT);
    H5Sselect_elements(space, H5S_SELECT_SET, 2, DIMS(1, 1, 7, 9));
    write_part(dataset, space, H5P_DEFAULT);
    H5Sselect_none(space);
    write_part(dataset, space, H5P_DEFAULT);
    H5Dflush(dataset);
    H5Fflush(dataset, H5F_SCOPE_LOCAL);
    H5Fflush(file, H5F_SCOPE_LOCAL);

    hid_t three = H5Screate_simple(1, DIMS(3), NULL);
    hid_t attribute = H5Acreate2(dataset, "a", H5T_NATIVE_INT, three, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, H5T_NATIVE_INT, numbers);
    H5Aread(attribute, H5T_NATIVE_INT, numbers);
    H5Aread(attribute, H5T_NATIVE_INT, numbers);
    H5Aclose(attribute);
    H5Dclose(dataset);
    H5Dclose(valid(H5Dcreate1(file, "old", H5T_NATIVE_DOUBLE, three, H5P_DEFAULT)));
    H5Fclose(file);
    H5Fclose(valid(H5Fopen("./f.h5", H5F_ACC_RDONLY, H5P_DEFAULT)));
}

static void visit(hid_t dataset)
{
    H5Oclose(read_all(valid(dataset)));
}

CASE(routes)
{
    hid_t file = new_file("f.h5"), group = H5Gcreate2(file, "grp", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dclose(write_all(new_dataset(group, "d", 1, DIMS(10), NULL)));
    H5Lcreate_soft("/grp", file, "to_group", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_soft("./d", group, "to_d", H5P_DEFAULT, H5P_DEFAULT);
    hobj_ref_t reference;
    H5Rcreate(&reference, file, "grp/d", H5R_OBJECT, -1);
    visit(H5Dopen2(file, "/grp/d", H5P_DEFAULT));
    visit(H5Dopen2(file, "grp/d", H5P_DEFAULT));
    visit(H5Oopen_by_idx(file, "grp", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT));
    H5Gclose(group);
    H5Fclose(file);

    /* Each of these is the first in an opening of its own. */
    const char *paths[] = {"to_group/to_d", "//grp/./d", NULL};
    for (int i = 0; i < 3; i++) {
        file = valid(H5Fopen("f.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
        visit(paths[i] ? H5Oopen(file, paths[i], H5P_DEFAULT)
                       : H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference));
        H5Fclose(file);
    }
    hid_t other = new_file("other.h5");
    H5Lcreate_external("f.h5", "/grp/d", other, "outside", H5P_DEFAULT, H5P_DEFAULT);
    visit(H5Dopen2(other, "outside", H5P_DEFAULT));
    H5Fclose(other);

    file = valid(H5Fopen("f.h5", H5F_ACC_RDWR, H5P_DEFAULT));
    H5Lcreate_hard(file, "grp/d", file, "hard", H5P_DEFAULT, H5P_DEFAULT);
    CHECK(chdir("/") == 0);
    visit(H5Dopen2(file, "hard", H5P_DEFAULT));
    H5Fclose(file);
}

static hobj_ref_t references[3000];

CASE(make_references)
{
    hid_t file = new_file("f.h5");
    for (size_t i = 0; i < sizeof references / sizeof *references; i++) {
        snprintf(block, sizeof block, "%zu", i);
        H5Dclose(new_dataset(file, block, 1, DIMS(1 + i % 7), NULL));
        H5Rcreate(&references[i], file, block, H5R_OBJECT, -1);
    }
    CHECK(write(create("references"), references, sizeof references) == sizeof references);
}

CASE(follow_references)
{
    hid_t file = valid(H5Fopen("f.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(read(open("references", O_RDONLY), references, sizeof references) == sizeof references);
    for (size_t i = 0; i < sizeof references / sizeof *references; i++)
        visit(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &references[i]));
}

/* All four lie at the same address. */
CASE(successors)
{
    const char *names[] = {"first", "second", NULL, NULL};
    for (int i = 0; i < 4; i++) {
        hid_t file = new_file("f.h5"), dataset = write_all(new_dataset(file, names[i], 1, DIMS(1 + (hsize_t)i), NULL));
        if (i == 2) {
            CHECK(H5Olink(dataset, file, "late", H5P_DEFAULT, H5P_DEFAULT) >= 0);
            write_all(dataset);
        }
        H5Dclose(dataset);
        H5Fclose(file);
    }
}

CASE(extent)
{
    hid_t file = new_file("f.h5"), dataset = write_all(new_dataset(file, "d", 1, DIMS(200), DIMS(50)));
    hid_t again = valid(H5Dopen2(file, "d", H5P_DEFAULT));
    CHECK(H5Dset_extent(dataset, DIMS(400)) >= 0);
    read_all(again);
    CHECK(H5Dset_extent(again, DIMS(100)) >= 0);
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(50), 50 * sizeof(int), numbers) >= 0);
}

CASE(virtual)
{
    hid_t file = new_file("f.h5"), source = write_all(new_dataset(file, "source", 1, DIMS(30), DIMS(10)));
    hid_t space = H5Screate_simple(1, DIMS(1), DIMS(H5S_UNLIMITED)), list = H5Pcreate(H5P_DATASET_CREATE);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), NULL, DIMS(1), DIMS(H5S_UNLIMITED));
    H5Pset_virtual(list, space, ".", "source", space);
    hid_t view = valid(H5Dcreate2(file, "view", H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT));
    CHECK(H5Sget_simple_extent_npoints(H5Dget_space(view)) == 30);
    read_all(view);
    H5Dset_extent(source, DIMS(70));
    CHECK(H5Sget_simple_extent_npoints(H5Dget_space(view)) == 70);
    read_all(view);
}

CASE(shapes)
{
    hid_t dataset = new_dataset(new_file("f.h5"), "d", 1, DIMS(5000), NULL), space = H5Dget_space(dataset);
    hsize_t distinct = (hsize_t)number_argument(0);
    for (hsize_t i = 1; i <= distinct + 1000; i++) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), NULL, DIMS(i <= distinct ? i : 4096), NULL);
        write_part(dataset, space, H5P_DEFAULT);
    }
}

static herr_t complain(hid_t stack, void *context)
{
    printf("%s with %d entries\n", (char *)context, (int)H5Eget_num(stack));
    return 0;
}

static herr_t complain_as_of_old(void *context)
{
    return complain(H5E_DEFAULT, context);
}

/* Prints all that a program can see of HDF5's errors. */
CASE(errors)
{
    for (int round = 0; round < 3; round++) {
        if (round == 1)
            H5Eset_auto2(H5E_DEFAULT, complain, "new");
        if (round == 2)
            H5Eset_auto1(complain_as_of_old, "old");
        hid_t file = new_file("f.h5"), dataset = new_dataset(file, "d", 1, DIMS(4), NULL);
        printf("%d %d\n", (int)H5Eget_num(H5E_DEFAULT), errno);
        CHECK(H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
        printf("%d %d\n", (int)H5Eget_num(H5E_DEFAULT), errno);
        CHECK(H5Dopen2(file, "missing", H5P_DEFAULT) < 0 && H5Dclose(file) < 0 && H5Dflush(-1) < 0);
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, file, H5P_DEFAULT, numbers) < 0);
        printf("%d\n", (int)H5Eget_num(H5E_DEFAULT));
        H5Dclose(write_all(dataset));
        printf("%d %d\n", (int)H5Eget_num(H5E_DEFAULT), (int)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
        H5Fclose(file);
    }
}

static void *write_often(void *file)
{
    for (int i = 0; i < 500; i++)
        H5Dclose(write_all(write_all(valid(H5Dopen2(*(hid_t *)file, "d", H5P_DEFAULT)))));
    return NULL;
}

CASE(threads)
{
    hid_t file = new_file("f.h5");
    H5Dclose(new_dataset(file, "d", 1, DIMS(4), NULL));
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, write_often, &file) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

CASE(fork_and_kill)
{
    hid_t dataset = write_all(new_dataset(new_file("f.h5"), "d", 1, DIMS(25), NULL));
    pid_t child = fork();
    if (!child) {
        read_all(dataset);
        _exit(0);
    }
    await_success(child);
    raise(SIGKILL);
}

#if H5_VERSION_GE(1, 14, 0)
CASE(later_calls)
{
    hid_t events = H5EScreate(), file = valid(H5Fcreate_async("f.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT, events));
    H5Dclose_async(new_dataset(file, "a", 1, DIMS(10), NULL), events);
    hid_t both[] = {H5Dopen_async(file, "a", H5P_DEFAULT, events), new_dataset(file, "b", 1, DIMS(20), NULL)};
    hid_t types[] = {H5T_NATIVE_INT, H5T_NATIVE_INT}, all[] = {H5S_ALL, H5S_ALL};
    CHECK(H5Dwrite_multi(2, both, types, all, all, H5P_DEFAULT, (const void *[]){numbers, numbers}) >= 0);
    CHECK(H5Dread_multi_async(2, both, types, all, all, H5P_DEFAULT, (void *[]){numbers, numbers}, events) >= 0);
    CHECK(H5Dread_async(both[0], H5T_NATIVE_INT, H5S_BLOCK, H5S_ALL, H5P_DEFAULT, numbers, events) >= 0);
}
#endif

/* Writes a chunk of 40 bytes and reads it twice. From HDF5 2 on, it first asks for its size in both ways. */
CASE(chunks)
{
    uint32_t filters;
    hid_t dataset = new_dataset(new_file("f.h5"), "d", 1, DIMS(30), DIMS(10));
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(10), 40, numbers) >= 0);
#if H5_VERSION_GE(2, 0, 0)
    size_t none = 0, too_small = 39, ample = 400;
    CHECK(H5Dread_chunk2(dataset, H5P_DEFAULT, DIMS(10), &filters, NULL, &none) >= 0 && none == 40);
    CHECK(H5Dread_chunk2(dataset, H5P_DEFAULT, DIMS(10), &filters, numbers, &too_small) >= 0 && too_small == 40);
    CHECK(H5Dread_chunk2(dataset, H5P_DEFAULT, DIMS(10), &filters, numbers, &ample) >= 0 && ample == 40);
    CHECK(H5Dread_chunk1(dataset, H5P_DEFAULT, DIMS(10), &filters, numbers) >= 0);
#else
    for (int i = 0; i < 2; i++)
        CHECK(H5Dread_chunk(dataset, H5P_DEFAULT, DIMS(10), &filters, numbers) >= 0);
#endif
}
