#include "report/diff/runs.h"

#include "report/base/text.h"

#include <stdlib.h>

struct run {
    const struct process *first;
    const struct process *last_image; // what the first process became through exec
    uint32_t command;
    uint32_t repeat;
};

struct command {
    const struct process *program; // the last image of its first run
    uint32_t runs;
    uint32_t work;
};

// The latest run that has no id.
struct open_run {
    uint64_t serial; // from 1
    uint64_t end_unix_ns;
    VECTOR(const struct hs_header *) members;
};

typedef VECTOR(struct run) run_list;

static int by_start(const void *left, const void *right) {
    const struct process *a = *(const struct process *const *)left;
    const struct process *b = *(const struct process *const *)right;
    int order = COMPARE(a->header.started_unix_ns, b->header.started_unix_ns);
    return order ? order : COMPARE(a, b);
}

static bool is_next_image(const struct hs_header *earlier, const struct hs_header *later) {
    return earlier->pid == later->pid && earlier->end == HS_END_EXEC;
}

static bool continues(const struct open_run *run, const struct hs_header *header) {
    if (run->serial && header->started_unix_ns <= run->end_unix_ns) return true;
    for (size_t i = 0; i < run->members.count; i++)
        if (run->members.items[i]->pid == header->parent_pid ||
            is_next_image(run->members.items[i], header))
            return true;
    return false;
}

// Takes the processes in the order of their starts.
static uint64_t serial_of(struct open_run *run, const struct process *process) {
    const struct hs_header *header = &process->header;
    if (!continues(run, header)) {
        run->serial++;
        run->members.count = 0;
    }
    uint64_t end_ns = process->running || process->caught_running
                          ? UINT64_MAX
                          : header->started_unix_ns + header->updated_ns;
    if (end_ns > run->end_unix_ns) run->end_unix_ns = end_ns;
    PUSH(run->members, header);
    return run->serial;
}

// Fills in each process's run.
static run_list find_runs(const struct model *model, uint32_t *numbers) {
    VECTOR(const struct process *) order = {0};
    for (size_t i = 0; i < model->processes.count; i++) PUSH(order, &model->processes.items[i]);
    SORT(order, by_start);
    run_list list = {0};
    struct index index = {0};
    struct open_run open = {0};
    for (size_t i = 0; i < order.count; i++) {
        const struct process *process = order.items[i];
        uint64_t id = process->header.run_id;
        uint32_t *number = &numbers[process - model->processes.items];
        INDEX_ADD(&index, number, id, id ? 0 : serial_of(&open, process));
        if (*number >= list.count)
            PUSH(list, (struct run){.first = process, .last_image = process});
        else if (is_next_image(&list.items[*number].last_image->header, &process->header))
            list.items[*number].last_image = process;
    }
    free((void *)open.members.items);
    free((void *)order.items);
    index_free(&index);
    return list;
}

static uint32_t number_command(struct string_pool *lines, const struct process *process) {
    char *line = text_copy("");
    for (size_t i = 0; i < process->command.count; i++)
        text_append(&line, "%p ", (const void *)process->command.items[i]); // they are interned
    uint32_t number = string_number(lines, line);
    free(line);
    return number;
}

static const char *build_of(const struct model *model, const struct process *process) {
    return process->program == NONE ? NULL : model->modules.items[process->program].build_id;
}

static void add_outcome(struct runs *runs, const struct process *process) {
    if (is_detached(process)) return;
    bool has_succeeded = process->header.end != HS_END_NONE && !process->header.end_status;
    runs->has_succeeded |= has_succeeded;
    runs->has_failed |= !has_succeeded && !process->running && !process->caught_running;
}

// Returns the piece of work of each command.
static struct command *count_repeats(struct runs *runs, const struct model *model, run_list *list) {
    struct command *commands = zeroed(list->count, sizeof *commands);
    struct string_pool lines = {0};
    for (struct run *run = list->items; run < list->items + list->count; run++) {
        run->command = number_command(&lines, run->first);
        struct command *command = &commands[run->command];
        run->repeat = command->runs++;
        if (!command->program) command->program = run->last_image;
        runs->mixes_builds |= build_of(model, command->program) != build_of(model, run->last_image);
        add_outcome(runs, run->last_image);
    }
    runs->commands = lines.strings.count;
    string_pool_free(&lines);
    uint32_t single = NONE;
    for (struct command *command = commands; command < commands + runs->commands; command++) {
        bool is_single = command->runs == 1;
        command->work = is_single && single != NONE ? single : (uint32_t)runs->repeats.count;
        if (is_single) single = command->work;
        if (command->work == runs->repeats.count) PUSH(runs->repeats, command->runs);
    }
    return commands;
}

struct runs runs_of(const struct model *model) {
    uint32_t *numbers = zeroed(model->processes.count, sizeof *numbers);
    run_list list = find_runs(model, numbers);
    struct runs runs = {.places = zeroed(model->processes.count, sizeof *runs.places),
                        .count = list.count};
    struct command *commands = count_repeats(&runs, model, &list);
    for (size_t i = 0; i < model->processes.count && numbers[i] < list.count; i++) {
        const struct run *run = &list.items[numbers[i]];
        runs.places[i] = (struct run_place){commands[run->command].work, run->repeat};
    }
    free(commands);
    free(list.items);
    free(numbers);
    return runs;
}

void runs_free(struct runs *runs) {
    free(runs->places);
    free(runs->repeats.items);
}
