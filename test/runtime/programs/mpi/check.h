#ifndef LK_TEST_MPI_CHECK_H
#define LK_TEST_MPI_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define UNUSED __attribute__((unused))
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(9)))

#endif
