// The profile file: a header, then records laid end to end. docs/format.md explains it in prose.
//
// Invariant: the file is readable after any single store. A record is filled before `used_bytes`
// moves past it, and it never moves or changes kind. It refers only to records before it, except
// that live samples and mappings are reused for any site. Sums change one aligned word at a time.
//
// All numbers are little-endian. A reader skips record kinds that it does not know.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_LAYOUT_H
#define HEAPSIEVE_SAMPLER_FORMAT_LAYOUT_H

#include "sampler/os/syscall.h"

#include <stdint.h>

#define HS_MAGIC "\x89HSIEVE\n"

enum {
    HS_MAGIC_BYTES = 8,
    HS_FORMAT_VERSION = 1,
    HS_HEADER_BYTES = 2048,
    HS_WORD_BYTES = 8,
    HS_MAX_RECORD_BYTES = UINT16_MAX * HS_WORD_BYTES,
    HS_MAX_DEPTH = 1024,
    HS_MAX_BUILD_ID_BYTES = 32,
    HS_THREAD_NAME_BYTES = 16,
    HS_EPOCH_NAME_BYTES = 48,
    HS_PENDING_MARKS = 8,
    HS_TIMED_ONE_IN = 64,
    HS_COST_CLASSES = 24,
    HS_SIZE_CLASSES = 64,
    HS_LIFETIME_CLASSES = 10,
    HS_HISTORY_BITS = 5,
    HS_HISTORY_POINTS = 1 << HS_HISTORY_BITS,
    HS_TIMELINE_POINTS = 256,
};

// A record's offset in the file, in words. Zero refers to nothing.
typedef uint32_t hs_ref;

// Values of an interval setting that are not a mean gap in bytes.
#define HS_INTERVAL_AUTO UINT64_C(0)
#define HS_INTERVAL_EXACT UINT64_MAX
#define HS_MOST_INTERVAL_BYTES (UINT64_C(1) << 30)

// The most that a thread allocates between two safepoints.
enum { HS_MOST_BUFFER_BYTES = 256 << 10 };

// What HS_INTERVAL_AUTO aims at.
enum { HS_TARGET_INTERVAL_BYTES = 96 << 10 };

// How the process image ended, as far as the library saw.
enum hs_end {
    HS_END_NONE,       // still running, or killed
    HS_END_EXIT,       // exit() or a return from main
    HS_END_QUICK_EXIT, // _exit(), _Exit() or quick_exit(): the host's destructors did not run
    HS_END_EXEC,       // replaced by another program
    HS_END_DETACHED,   // `heapsieve detach`: the process went on
};

// Bits of hs_header.flags.
enum {
    HS_FLAG_FORKED = 1 << 0,       // began as a fork of parent_pid, with inherited_bytes live
    HS_FLAG_MEMORY_ONLY = 1 << 1,  // recorded in memory and written at the end
    HS_FLAG_COPY = 1 << 2,         // written by heapsieve_snapshot, while the process went on
    HS_FLAG_MMAP = 1 << 3,         // the host's own mappings are recorded
    HS_FLAG_ATTACHED = 1 << 4,     // began at `heapsieve attach`, or at a later fork
    HS_FLAG_PYTHON = 1 << 5,       // Python's frames are recorded
    HS_FLAG_PYTHON_POOLS = 1 << 6, // Python uses its own pools, and their blocks are sampled
    HS_FLAG_LIBUNWIND = 1 << 8,    // libunwind took the stacks, but for what the notices say
    HS_FLAG_AUTOMATIC = 1 << 9,    // a snapshot that the command took unasked, as a process ended
};

// Bits of hs_header.notices: what the library knows that this profile lacks.
enum {
    HS_NOTICE_ALLOCATOR_IN_PROGRAM = 1 << 0, // the executable defines malloc itself
    HS_NOTICE_ALLOCATOR_AHEAD = 1 << 1,      // a library ahead of ours does; see shadowing_path
    HS_NOTICE_JEMALLOC_API = 1 << 2,         // the host calls mallocx under the plain library
    HS_NOTICE_PYTHON_POOLS = 1 << 3,         // Python uses pools that are not sampled
    HS_NOTICE_GO_HEAP = 1 << 4,              // a Go program: only its C heap is seen
    HS_NOTICE_SIZE_LIMIT = 1 << 5,           // MAX_SIZE sent new stacks to the overflow site
    HS_NOTICE_CANNOT_GROW = 1 << 6,          // so did a failure to grow; see failure_errno
    HS_NOTICE_THINNED = 1 << 7,              // the live set was thinned: unbiased, but noisier
    HS_NOTICE_STOPPED = 1 << 8,              // sampling was off for some or all of the run
    HS_NOTICE_COUNTED_TWICE = 1 << 9, // the allocator's calloc or the like calls its own malloc
    HS_NOTICE_PREFIXED_API = 1 << 10, // the host calls tc_malloc, mi_malloc or their kin
    HS_NOTICE_NO_DETAILS = 1 << 11,   // MAX_SIZE left out a size class, history or live sample
    HS_NOTICE_POOL_OVERLAP = 1 << 12, // a pool's object lay in a sampled block, and both count
    HS_NOTICE_DEEP_BOUND = 1 << 13,   // a library that was loaded later is bound past us to malloc
    HS_NOTICE_LEFT_FILE = 1 << 14,    // the disk nearly filled, so this file stopped at updated_ns
    HS_NOTICE_PYTHON_HEAP = 1 << 15,  // likewise, in a free-threaded build
    HS_NOTICE_PYTHON_UNKNOWN = 1 << 16,   // a version or build of Python that gets only C stacks
    HS_NOTICE_PYTHON_ALLOCATOR = 1 << 20, // something else has replaced or wrapped Python's pools
    HS_NOTICE_PYTHON_LATE = 1 << 21,      // Python was already running when its pools were hooked

    // With HS_FLAG_LIBUNWIND: why the cached walker took some stacks, or all.
    HS_NOTICE_LIBUNWIND_ABSENT = 1 << 24, // it could not be loaded
    HS_NOTICE_LIBUNWIND_LATE = 1 << 25,   // it was not loaded yet
    HS_NOTICE_LIBUNWIND_BUSY = 1 << 26,   // a fork, a stopped thread or a sandbox kept it from us
};

// The moment that a mark closed an epoch.
struct hs_epoch_end {
    uint64_t ns;
    uint64_t allocated_bytes; // since the process began
    double live_bytes;
    double live_variance;
    char name[HS_EPOCH_NAME_BYTES]; // padded with NUL
};

enum hs_cost_phase {
    HS_COST_WALK,      // capturing a sample's stack
    HS_COST_RECORD,    // the rest of a sample, with any wait for the lock
    HS_COST_FREE,      // recording the free of a sample
    HS_COST_SAFEPOINT, // one that takes no sample
    HS_COST_PHASES,
};

// The library's own time in one phase. One pass in HS_TIMED_ONE_IN is timed.
struct hs_cost {
    uint64_t timed_ns;
    uint64_t timings[HS_COST_CLASSES]; // [i] took from 2^i ns to twice that; the last has no limit
};

// Times named *_ns count from started_unix_ns, on the monotonic clock.
struct hs_header {
    char magic[HS_MAGIC_BYTES];
    uint32_t version;
    uint32_t header_bytes; // offset of the first record
    uint64_t used_bytes;   // offset past the last record; the file may be longer

    // Fixed when the file is created.
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t machine; // as ELF's e_machine
    uint32_t flags;
    uint64_t run_id; // shared by the processes of one `heapsieve run`, else 0
    uint64_t started_unix_ns;
    uint64_t started_monotonic_ns;
    uint64_t inherited_bytes;
    hs_ref command;        // hs_text: the arguments, each ending in NUL
    hs_ref program;        // hs_module: the executable
    hs_ref shadowing_path; // hs_text, with HS_NOTICE_ALLOCATOR_AHEAD
    uint32_t depth;
    uint64_t max_size_bytes;
    uint64_t max_rate;

    // The command may write these. Each thread reads them at each of its safepoints.
    uint64_t interval_setting; // bytes, HS_INTERVAL_AUTO or HS_INTERVAL_EXACT
    uint32_t is_stopped;       // if not zero, nothing is sampled; frees are still seen
    uint32_t marks_posted;     // mark n, from 1, is at marks[(n - 1) % HS_PENDING_MARKS]
    struct hs_epoch_end marks[HS_PENDING_MARKS];

    // Kept current.
    uint64_t
        allocated_bytes; // counted, not estimated; lacks each thread's open buffer until the end
    uint64_t samples;
    uint64_t dropped_samples; // drawn, but in no site
    uint64_t missed_frees; // frees that may have been of sampled blocks, which then still look live
    double live_bytes;     // the sum of the sites' live.bytes
    double peak_bytes;     // the highest live_bytes so far
    uint64_t peak_generation; // rises with each new peak; see hs_site
    uint64_t peak_ns;
    uint64_t updated_ns; // the latest sample, safepoint or end
    uint32_t notices;
    int32_t failure_errno;
    uint32_t end;           // enum hs_end
    int32_t end_status;     // the exit status, with HS_END_EXIT and HS_END_QUICK_EXIT
    uint32_t marks_taken;   // the posted marks up to this one have their records
    uint32_t dropped_marks; // epochs that found no room
    double live_variance;
    double max_interval_bytes; // the widest of any site's or thread's
    uint64_t resident_ns; // when the next three were read: at a point of the timeline, and the end
    uint64_t resident_bytes;
    uint64_t resident_file_bytes; // the part that is mapped files and shared memory
    uint64_t own_bytes;           // mapped for the profile and the library's tables
    struct hs_cost costs[HS_COST_PHASES];
    uint64_t changed_interval_bytes; // the widest on either side of any change of interval_setting
    uint64_t mapped_peak_bytes;    // the most that the hs_mappings held at once, reservations apart
    uint64_t missed_mappings;      // calls that changed the host's mappings, and are in no record
    uint64_t longest_wait_ns;      // that a thread spent waiting for this file's disk
    uint32_t sandbox_losses;       // HS_SANDBOX_* of sampler/os/syscall.h
    uint32_t deferred_records;     // wait for a thread that was held up, and are in no figure yet
    uint64_t peak_anonymous_bytes; // the most that is known to have been resident, files apart
    uint64_t mapped_generation;    // rises with each new mapped_peak_bytes; see hs_mapped_site
    double split_peak_bytes; // peak_bytes without its bias; see sampler/split.h. Zero if unknown.
    double near_peak_bytes;  // with this much live, the true heap may be at its peak
    uint64_t rival_ns;       // the latest such moment
    double rival_bytes;      // live_bytes then

    // With HS_FLAG_ATTACHED, the process as it was at the attach. Zero if unknown, or if forked.
    uint64_t attach_resident_bytes;
    uint64_t attach_anonymous_bytes; // the part that is no file and no shared memory
    uint64_t attach_age_ns;

    uint64_t pid_namespace; // its inode, on a file system where no lease tells whether `pid` runs
    uint64_t
        min_lifetime_ns; // HEAPSIEVE_MIN_LIFETIME: its short relatives may have left no profile
};

enum hs_kind {
    HS_KIND_TEXT = 1,
    HS_KIND_MODULE,
    HS_KIND_FRAME,
    HS_KIND_THREAD,
    HS_KIND_SITE,
    HS_KIND_SAMPLE,
    HS_KIND_SIZE_CLASS,
    HS_KIND_HISTORY,
    HS_KIND_TIMELINE,
    HS_KIND_EPOCH,
    HS_KIND_MAPPING,
    HS_KIND_RESIDENT,
    HS_KIND_MAPPED_SITE,
    HS_KIND_PYTHON_FUNCTION,
    HS_KIND_CALLEE,
    HS_KIND_EXACT_SITE,
    HS_KIND_RIVALS,
    HS_KIND_FIRST_OF_COMMAND = 0x100, // kinds from here on are added by the command, to snapshots
};

struct hs_record {
    uint16_t kind;
    uint16_t words; // the whole record's length
};

struct hs_text {
    struct hs_record record;
    uint32_t bytes;
    char text[];
};

// One mapping of an ELF file. A file that is loaded again at another address gets another record.
// Code outside any file, such as a JIT compiler's, gets a record with an empty path and no bias.
struct hs_module {
    struct hs_record record;
    uint32_t generation; // how many modules had been unloaded when this one was first seen
    uint64_t start;
    uint64_t end;
    uint64_t bias; // run-time address minus ELF address
    // The file as it was at the time. Zero when it has a build id, which identifies it better.
    uint64_t file_bytes;
    uint64_t file_mtime_ns;
    uint8_t build_id[HS_MAX_BUILD_ID_BYTES];
    uint32_t build_id_bytes;
    char path[]; // absolute where possible, and ending in NUL
};

// A function written in Python. It stands where a native frame has its module.
struct hs_python_function {
    struct hs_record record;
    uint32_t name_bytes; // without its NUL
    char text[];         // the name, NUL, the file, NUL; in UTF-8
};

// Stacks share their outer frames, as a tree.
struct hs_frame {
    struct hs_record record;
    hs_ref caller; // hs_frame, or zero for the outermost frame kept
    hs_ref module; // hs_module, or hs_python_function
    // From the module's start to the address to look up: the return address minus one, or the
    // very instruction that a signal interrupted. In a Python function: the line, or zero.
    uint32_t offset;
};

// A frame whose caller is the record just before it, and whose module is that caller's. It may
// stand wherever an hs_frame may.
struct hs_callee {
    struct hs_record record;
    uint32_t offset;
};

// All the threads that bore one name.
struct hs_thread {
    struct hs_record record;
    uint32_t threads;
    uint64_t allocated_bytes;
    char name[HS_THREAD_NAME_BYTES]; // padded with NUL; empty for the names past the limit
    uint64_t max_interval_bytes; // the widest that they were sampled at; zero if exact or unknown
};

// Sums over samples. A block of s bytes that was sampled with probability p adds s/p bytes, 1/p
// blocks, one sample, and to the variance of either sum its term squared times 1 - p.
struct hs_tally {
    double bytes;
    double count;
    double variance; // of the bytes
    double samples;
    double count_variance;
};

// Why a stack ends where it does.
enum hs_stack_end {
    HS_STACK_WHOLE,    // at its thread's or fiber's entry point
    HS_STACK_DEEP,     // at DEPTH frames
    HS_STACK_BROKEN,   // at a frame that could not be unwound
    HS_STACK_OVERFLOW, // no frames: the site stands for every stack that found no room
};

// A site's live bytes at a moment that may have been the true peak. It is out of date once
// `heap_bytes` is under the header's near_peak_bytes.
struct hs_rival {
    float bytes;
    float heap_bytes; // live_bytes then
};

// One stack on threads of one name.
struct hs_site {
    struct hs_record record;
    hs_ref frame;           // the innermost, or zero
    hs_ref thread;          // hs_thread, or zero
    uint16_t stack_end;     // enum hs_stack_end
    uint16_t lacks_history; // its hs_history found no room
    // `at_peak` holds the site's share of the peak if this is at least the header's
    // peak_generation. Otherwise the site has not changed since the peak, and `live` holds it.
    uint64_t peak_generation;
    uint64_t changed_ns;       // when `live` last changed
    double max_interval_bytes; // the widest interval among its samples; zero if all were exact
    struct hs_tally total;
    struct hs_tally live;
    struct hs_tally at_peak;
    struct hs_tally temporary; // freed within a millisecond, or before its thread allocated again
    struct hs_rival rivals[2]; // the lowest and the highest, up to changed_ns
};

// A site whose blocks were all recorded, so that its tallies are whole numbers with no variance. It
// may stand wherever an hs_site may, and its fields mean the same. If the stack is also sampled, it
// has an hs_site too.
struct hs_exact_site {
    struct hs_record record;
    hs_ref frame;
    hs_ref thread;
    uint16_t stack_end;
    uint16_t lacks_history;
    uint64_t peak_generation;
    uint64_t changed_ns;
    uint64_t total_bytes;
    uint64_t total_count;
    uint64_t live_bytes;
    uint64_t at_peak_bytes;
    uint32_t live_count;
    uint32_t at_peak_count;
    uint64_t temporary_bytes;
    uint64_t temporary_count;
};

// The rivals of an hs_exact_site. It has none unless the process was sampled for a time.
struct hs_site_rivals {
    struct hs_record record;
    hs_ref site;
    struct hs_rival rivals[2];
};

// A pool's object is known by its address with this bit set, which no block from malloc has.
#define HS_POOL_BIT ((uintptr_t)1 << 62)
// Set with it if the pool is Python's.
#define HS_PYTHON_BIT ((uintptr_t)1 << 61)

// One live sample. When it is freed, the record waits with no site for another.
struct hs_sample_record {
    struct hs_record record;
    hs_ref site;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t born_ns;
    uint64_t position; // allocated_bytes at its birth
    float heap_bytes;  // live_bytes at its birth
    float count;       // the blocks that it stands for
};

// Class c holds the sizes above 2^(c-1) and up to 2^c. Class 0 holds 0 and 1.
static inline unsigned hs_size_class_of(uint64_t bytes) {
    return bytes < 2 ? 0 : 64 - (unsigned)__builtin_clzll((bytes - 1) & INT64_MAX);
}

// Class c holds the lifetimes under 10^c times 100 microseconds. The last has no limit.
static inline unsigned hs_lifetime_class_of(uint64_t ns) {
    unsigned found = 0;
    for (uint64_t limit_ns = 100000; ns >= limit_ns && found < HS_LIFETIME_CLASSES - 1;
         limit_ns *= 10)
        found++;
    return found;
}

// The blocks of one size class at one site.
struct hs_size_class {
    struct hs_record record;
    hs_ref site; // zero for all the sites whose own class found no room
    uint32_t size_class;
    uint32_t unused;
    struct hs_tally total;
    double freed_bytes[HS_LIFETIME_CLASSES];
    uint64_t longest_life_ns; // among the samples that were freed; zero in older profiles
};

// Checkpoint i is at i * 2^shift ns. The shift is the least that keeps the time under 32 periods.
static inline uint32_t hs_history_shift(uint64_t ns) {
    return 64 - HS_HISTORY_BITS - (uint32_t)__builtin_clzll(ns | UINT64_C(1) << 28);
}

// A site's live bytes at the checkpoints up to its changed_ns. At later ones they were what they
// are now. A site that has no history, and does not lack one, had nothing live at the earlier ones.
struct hs_history {
    struct hs_record record;
    hs_ref site;
    uint32_t shift; // as of the latest checkpoint at which the site had something live
    uint32_t unused;
    float live_bytes[HS_HISTORY_POINTS];
};

// The totals at one time. They stayed so until shortly before the next point, if that is far off.
struct hs_point {
    uint64_t ns;
    uint64_t allocated_bytes;
    double live_bytes;
    double live_variance;
    double highest_bytes;    // live, since the previous point
    uint64_t resident_bytes; // zero if unknown
};

// The header holds the point after the last. A point that is not later than all before it is stale.
struct hs_timeline {
    struct hs_record record;
    uint32_t count;
    struct hs_point points[HS_TIMELINE_POINTS];
};

// An epoch runs from the previous one's end, by time, or from the start.
struct hs_epoch {
    struct hs_record record;
    uint32_t mark; // its number in the header's ring, or zero if the host itself made it
    struct hs_epoch_end end;
};

// A range of anonymous memory that the host mapped itself. Once it is unmapped, the record waits
// with no site for another. Its site's tallies do not include it.
struct hs_mapping {
    struct hs_record record;
    hs_ref site;
    uint64_t start;
    uint64_t bytes;
    uint32_t is_reserved; // PROT_NONE: address space, not memory
    uint32_t unused;
    uint64_t born_ns; // when it was mapped, moved or made usable; zero in older profiles
};

struct hs_mapped_sum {
    uint64_t bytes;
    uint64_t ranges;
};

// The sum of one site's hs_mappings, reservations apart. As in hs_site, `at_peak` holds its share
// of mapped_peak_bytes if its generation is at least the header's. Otherwise `now` holds it.
struct hs_mapped_site {
    struct hs_record record;
    hs_ref site;
    uint64_t generation;
    struct hs_mapped_sum now;
    struct hs_mapped_sum at_peak;
};

// Resident bytes by owner, as the kernel's tables had them at one time. No byte is in two owners.
struct hs_breakdown {
    uint64_t ns;
    uint64_t allocator_bytes; // live blocks, free ones and its own metadata
    uint64_t mapped_bytes;    // in hs_mappings
    uint64_t file_bytes;      // with the modules' static data
    uint64_t stack_bytes;
    uint64_t profiler_bytes;
    uint64_t other_bytes; // anonymous

    // Not resident.
    uint64_t absent_live_bytes;      // of live blocks; estimated from the samples
    uint64_t absent_allocator_bytes; // the rest of the allocator's writable mappings
    uint64_t swapped_bytes;          // of the whole process

    uint64_t unmeasured_bytes; // of blocks and mappings, taken to be resident without a look
};

// The breakdown at exit. If there are several, the last counts.
struct hs_resident {
    struct hs_record record;
    uint32_t unused;
    struct hs_breakdown breakdown;
};

_Static_assert(sizeof(struct hs_header) <= HS_HEADER_BYTES, "the header has outgrown its room");
_Static_assert(sizeof(struct hs_frame) == 16 && sizeof(struct hs_site) == 216, "format changed");

#endif
