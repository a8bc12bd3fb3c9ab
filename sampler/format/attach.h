// What the command and libheapsieve-attach.so say to each other. The command copies a request into
// the process, has one thread call the library's entry with its address, and reads the reply back.
// The thread holds the loader's lock, so no module comes or goes and no two calls overlap.
// A library that an older release left in the process may get it, so it grows only at its end.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_ATTACH_H
#define HEAPSIEVE_SAMPLER_FORMAT_ATTACH_H

#include "sampler/format/options.h"

#define HS_ATTACH_LIBRARY "libheapsieve-attach.so"
#define HS_ATTACH_ENTRY "heapsieve_attach_entry" // void (struct hs_attach_request *)

// While it is attached, the library points the dynamic symbols of the hooked functions at its
// hooks. It exports their true values under this name, as a table that ends in a zero row.
#define HS_REDIRECTIONS_EXPORT "heapsieve_redirections"

struct hs_redirection {
    uint64_t symbol; // the address of its entry in a dynamic symbol table
    uint64_t value;
};

enum hs_attach_action { HS_ATTACH = 1, HS_DETACH };

enum hs_attach_result {
    HS_ATTACH_NO_REPLY,
    HS_ATTACH_DONE,
    HS_ATTACH_ALREADY,    // it was attached, or detached, before this request
    HS_ATTACH_BUSY,       // nothing has changed; try again at another moment
    HS_ATTACH_NO_FILE,    // none of the outputs could be created
    HS_ATTACH_NO_MEMORY,  //
    HS_ATTACH_UNBINDABLE, // the allocator's calls cannot be redirected
};

enum { HS_ATTACH_TEXT_BYTES = 4 * HS_PATH_BYTES };

struct hs_attach_request {
    uint32_t bytes; // of this structure
    uint32_t action;
    // Strings that each end in NUL, and then an empty one.
    char variables[HS_ATTACH_TEXT_BYTES]; // "HEAPSIEVE_NAME=value"; the process's own are ignored
    char outputs[HS_ATTACH_TEXT_BYTES];   // as HEAPSIEVE_OUTPUT; the first that works is used
    // The process's seccomp filters, oldest first: for each a word with its length, and then its
    // instructions. The address is in the process, and holds only during the call.
    uint64_t filters;
    uint64_t filter_words;

    // The reply. After any result but HS_ATTACH_DONE, the process is bound as it was before.
    uint32_t result;
    int32_t error;            // an error number, or zero; after a detach, why some hooks stay bound
    char path[HS_PATH_BYTES]; // of the profile, as the process sees it
};

#endif
