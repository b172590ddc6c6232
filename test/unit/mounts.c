#include "query/catalog.h"

#include "support/unit.h"

#include <string.h>

static char *random_path(uint64_t *seed, char *path, size_t most)
{
    size_t length = 1 + random_below(seed, most);
    for (size_t i = 0; i < length; i++)
        path[i] = "/ab -"[i ? random_below(seed, 5) : 0];
    path[length] = '\0';
    return path;
}

static const struct lk_mounts_row *try_each(const struct lk_catalog *catalog, const char *name, bool by_plain_prefix)
{
    const struct lk_mounts_row *best = NULL;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, mounts); i++) {
        const struct lk_mounts_row *mount = &LK_CATALOG_ROWS(catalog, mounts)[i];
        size_t length = strlen(mount->path);
        if (mount->job == 0 && strncmp(mount->path, name, length) == 0 && (!best || length > strlen(best->path)) &&
            (by_plain_prefix || mount->path[length - 1] == '/' || strchr("/", name[length])))
            best = mount;
    }
    return best;
}

TEST(the_mount_is_the_one_that_trying_each_would_find)
{
    uint64_t seed = 3;
    char path[16];
    for (int round = 0; round < 12; round++) {
        struct lk_catalog catalog = {0};
        struct lk_mounts mounts;
        REQUIRE(
            lk_catalog_add(&catalog, LK_TABLE(jobs), &(struct lk_jobs_row){.source = round % 2 ? "darshan" : "lekha"}));
        for (int i = 0; i < round * round * 5; i++)
            REQUIRE(lk_catalog_add(&catalog, LK_TABLE(mounts),
                                   &(struct lk_mounts_row){i % 7 == 0, random_path(&seed, path, 6), ""}));
        REQUIRE(lk_mounts_load(&mounts, &catalog, 0));
        for (int i = 0; i < 1000; i++) {
            random_path(&seed, path, 9);
            assert_ptr_equal(lk_mount_of(&mounts, path), try_each(&catalog, path, round % 2));
        }
        lk_mounts_free(&mounts);
        lk_catalog_free(&catalog);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_mount_is_the_one_that_trying_each_would_find)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
