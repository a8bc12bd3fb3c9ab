#include "report/serve/answer.h"

#include "report/base/error.h"
#include "report/serve/child.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool answer_begin(struct answer *answer, struct MHD_Connection *connection) {
    int body = memfd_create("answer", MFD_CLOEXEC);
    FILE *out = body < 0 ? NULL : fdopen(body, "w");
    if (!out && body >= 0) close(body);
    answer->exchange = (struct exchange){
        .connection = connection, .reply = {.status = HTTP_OK, .type = PLAIN_TEXT}, .out = out};
    return out;
}

static bool flush_body(FILE *out) {
    return fflush(out) == 0 && !ferror(out);
}

// The two processes share the body's offset, which tells the server its length.
static _Noreturn void work(struct exchange *exchange, const struct route *route,
                           struct service *service, int to_server) {
    lower_limit(RLIMIT_FSIZE, (uint64_t)ANSWER_MIB << 20);
    fleet_refresh(&service->fleet);
    route->answer(service, exchange);
    bool done =
        flush_body(exchange->out) && write(to_server, &exchange->reply, sizeof exchange->reply) > 0;
    _exit(done ? STATUS_OK : STATUS_BAD_INPUT);
}

bool answer_fork(struct answer *answer, const struct route *route, struct service *service) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return exchange_refuse(&answer->exchange, HTTP_BUSY, "no pipe: %s", strerror(errno));
    pid_t child = fork_bounded();
    if (child == 0) work(&answer->exchange, route, service, ends[1]);
    if (child < 0) {
        exchange_refuse(&answer->exchange, HTTP_BUSY, "cannot fork: %s", strerror(errno));
        close(ends[0]);
    } else {
        answer->child = child;
        answer->from_child = ends[0];
    }
    close(ends[1]);
    return child > 0;
}

static const char *cause_of(int status) {
    if (!WIFSIGNALED(status))
        return "it needs too much memory, or met an error that serve has logged";
    if (WTERMSIG(status) == SIGALRM) return "it took too long";
    return WTERMSIG(status) == SIGXFSZ ? "it is too large" : strsignal(WTERMSIG(status));
}

static int end_child(struct answer *answer) {
    int status = 0;
    kill(answer->child, SIGKILL); // one that is already exiting keeps its own status
    waitpid(answer->child, &status, 0);
    close(answer->from_child);
    answer->child = 0;
    return status;
}

void answer_collect(struct answer *answer) {
    struct exchange *exchange = &answer->exchange;
    bool is_whole = read(answer->from_child, &exchange->reply, sizeof exchange->reply) ==
                    (ssize_t)sizeof exchange->reply;
    int status = end_child(answer);
    if (is_whole) return;
    complain("an answer could not be made: %s", cause_of(status));
    exchange_refuse(exchange, HTTP_FAILED, "the answer could not be made: %s", cause_of(status));
}

static void add_headers(struct MHD_Response *response, struct reply reply) {
    const char *const headers[][2] = {
        {"Content-Type", reply.type},
        {"Content-Disposition", reply.disposition},
        {"Allow", reply.status == HTTP_BAD_METHOD ? "GET, HEAD" : NULL},
        {"Retry-After", reply.status == HTTP_BUSY ? "5" : NULL},
        {"X-Go-Pprof", reply.status == HTTP_OK ? NULL : "1"}, // makes pprof show the error
        {"Cache-Control", "no-store"},
        {"Connection", "close"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1]) MHD_add_response_header(response, headers[i][0], headers[i][1]);
}

// Returns a descriptor of the body alone, cut where its writer stopped, or -1.
static int take_body(struct answer *answer) {
    FILE *out = answer->exchange.out;
    off_t bytes = flush_body(out) ? lseek(fileno(out), 0, SEEK_CUR) : -1;
    int body = bytes >= 0 && ftruncate(fileno(out), bytes) == 0
                   ? fcntl(fileno(out), F_DUPFD_CLOEXEC, 0)
                   : -1;
    answer->bytes = body < 0 ? 0 : (uint64_t)bytes;
    fclose(out);
    answer->exchange.out = NULL;
    return body;
}

bool answer_send(struct answer *answer) {
    int body = take_body(answer);
    if (body < 0) return false;
    struct MHD_Response *response = MHD_create_response_from_fd64(answer->bytes, body);
    if (!response) {
        close(body);
        return false;
    }
    add_headers(response, answer->exchange.reply);
    enum MHD_Result result =
        MHD_queue_response(answer->exchange.connection, answer->exchange.reply.status, response);
    MHD_destroy_response(response);
    return result == MHD_YES;
}

void answer_free(struct answer *answer) {
    if (answer->child) end_child(answer);
    if (answer->exchange.out) fclose(answer->exchange.out);
    *answer = (struct answer){0};
}
