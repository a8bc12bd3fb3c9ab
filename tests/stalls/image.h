// A file system of the test's own, in an image, which it may freeze or fill.
#ifndef HEAPSIEVE_TESTS_STALLS_IMAGE_H
#define HEAPSIEVE_TESTS_STALLS_IMAGE_H

#include <stdbool.h>

// Mounts a new "ext4", "xfs" or "btrfs" on the directory "profiles", for this test alone. However
// the test ends, it is thawed and unmounted. Says so and returns false if that cannot be done here.
bool mount_image(const char *type);

void freeze_image(void);
void thaw_image(void);

// Fills it with the file "profiles/filler", but for about so many mebibytes.
void fill_image(int left_mib);
void empty_image(void);

#endif
