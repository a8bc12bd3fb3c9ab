// Included ahead of each host that is built for glibc 2.28: stand-ins for what came later.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define mallinfo2 mallinfo
#define SYS_clone3 435

static inline pid_t _Fork(void) {
    return (pid_t)syscall(SYS_fork);
}

static inline void closefrom(int first) {
    for (int descriptor = first; descriptor < 1024; descriptor++) close(descriptor);
}

// The C++ headers name these, in functions that no host calls.
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
