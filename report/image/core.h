// The image in a core file, as the kernel or gcore writes one.
#ifndef HEAPSIEVE_REPORT_IMAGE_CORE_H
#define HEAPSIEVE_REPORT_IMAGE_CORE_H

#include "report/image/image.h"
#include "report/symbolize/search.h"

bool is_core_file(const char *path);

// What the core leaves out of a mapped file is read from that file, if the very build is at its
// path or in one of the directories. Returns NULL, or what is wrong, to follow the file's name; the
// caller frees that. Free the image whatever the result.
char *core_open(const char *path, directory_list directories, struct image *image);

#endif
