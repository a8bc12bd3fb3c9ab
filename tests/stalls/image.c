#include "tests/stalls/image.h"

#include "tests/support/support.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int root = -1;

// The mount ends with the last process that sees it, but a frozen one would stay. The guard has a
// session of its own, since Check kills a test's process group.
static void thaw_when_the_test_ends(void) {
    int alive[2], ready[2];
    char byte = 0;
    ck_assert(pipe2(alive, O_CLOEXEC) == 0 && pipe2(ready, O_CLOEXEC) == 0);
    pid_t guard = fork();
    if (guard == 0) {
        close(alive[1]);
        if (setsid() < 0 || write(ready[1], &byte, 1) != 1) _exit(1);
        while (read(alive[0], &byte, 1) != 0) continue;
        ioctl(root, FITHAW, 0);
        _exit(0);
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &byte, 1), 1);
}

bool mount_image(const char *type) {
    // The least size that XFS takes. The file is sparse.
    if (unshare(CLONE_NEWNS) != 0 ||
        shell("PATH+=:/usr/sbin; mount --make-rprivate / && mkdir profiles && "
              "truncate -s 300M image && mkfs.%s -q image && mount -o loop image profiles",
              type)
                .status != 0) {
        printf("skipped %s: cannot mount an image of %s here\n", tcase_name(), type);
        return false;
    }
    struct stat inside, outside;
    root = open("profiles", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ck_assert(fstat(root, &inside) == 0 && stat(".", &outside) == 0 &&
              inside.st_dev != outside.st_dev);
    ck_assert_int_eq(unlink("image"), 0);
    thaw_when_the_test_ends();
    return true;
}

void freeze_image(void) {
    ck_assert_int_eq(ioctl(root, FIFREEZE, 0), 0);
}

void thaw_image(void) {
    ck_assert_int_eq(ioctl(root, FITHAW, 0), 0);
}

// fallocate is quick, but cannot take the last blocks.
void fill_image(int left_mib) {
    ck_assert_int_eq(syncfs(root), 0);
    shell_ok("fallocate -l $(($(df --output=avail -BM profiles | tr -dc 0-9) - %d))M "
             "profiles/filler",
             left_mib ? left_mib : 4);
    if (!left_mib)
        shell("for i in 1 2 3; do cat /dev/zero >>profiles/filler; sync -f profiles; done");
    syncfs(root);
}

void empty_image(void) {
    ck_assert(truncate("profiles/filler", 0) == 0 && syncfs(root) == 0);
}
