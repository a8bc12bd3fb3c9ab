// A C program that loads and unloads libraries, some of them in C++.
#include "tests/hosts/modes.h"

static void *early_plugin;

// The host's own libraries are constructed before the preloaded one, and may load plugins.
static void load_early(int count, char **arguments, char **variables) {
    if (count < 2 || strcmp(arguments[1], "pending_error") != 0) return;
    environ = variables;
    early_plugin = load_plugin("runtime", RTLD_NOW);
    REQUIRE(!dlopen("missing-early.so", RTLD_NOW));
}
__attribute__((section(".preinit_array"), used)) static __typeof__(load_early) *early = load_early;

static void pending_error(void) {
    const char *message = dlerror();
    REQUIRE(message && strstr(message, "missing-early.so"));
    void (*use_new)(void) = (void (*)(void))dlsym(early_plugin, "use_new");
    REQUIRE(use_new && !dlopen("missing-late.so", RTLD_NOW));
    use_new();
    message = dlerror();
    REQUIRE(message && strstr(message, "missing-late.so"));
}

// The two have frames of different sizes around calls at the same offset.
SITE static void same_address(void) {
    REQUIRE(call_twins("twin_left", "twin_right", 20, marked) > 10);
}

static void *load_often(void *unused) {
    for (int i = 0; i < 25; i++) {
        void *plugin = load_plugin("twin_left", RTLD_NOW);
        ((void (*)(void (*)(void)))dlsym(plugin, "twin_left"))(marked);
        dlclose(plugin);
        marked();
    }
    return unused;
}

static void racing(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread(load_often, NULL, 0);
    for (int i = 0; i < 4; i++) join(threads[i]);
}

static void exceptions(void) {
    void *plugin = load_plugin("runtime", RTLD_LAZY);
    call_plugin(plugin, "throw_and_catch");
    call_plugin(plugin, "unwind_threads");
    call_plugin(plugin, "use_new");
}

static void own_new(void) {
    call_plugin(load_plugin("runtime", RTLD_LAZY), "use_new");
    void *plugin = load_plugin("pool", RTLD_LAZY);
    call_plugin(plugin, "use_pool");
    dlclose(plugin);
    call_plugin(load_plugin("runtime", RTLD_LAZY), "use_new");
}

// Found only through this program's RUNPATH.
static void run_path(void) {
    REQUIRE(dlopen("twin_left.so", RTLD_NOW));
    marked();
}

// libgcc's unwinder allocates under its lock once a JIT compiler has registered a table.
static void registered(void) {
    void *plugin = load_plugin("runtime", RTLD_LAZY);
    static _Alignas(8) unsigned char table[] = {
        12, 0, 0, 0, 0,  0, 0, 0, 1, 0,  1, 0x78, 16, 0, 0, 0,                          // CIE
        20, 0, 0, 0, 20, 0, 0, 0, 0, 16, 0, 0,    0,  0, 0, 0, 16, 0, 0, 0, 0, 0, 0, 0, // FDE
        0,  0, 0, 0};
    void (*register_frame)(void *) = (void (*)(void *))dlsym(plugin, "__register_frame");
    REQUIRE(register_frame);
    register_frame(table);
    call_plugin(plugin, "throw_and_catch");
    marked();
}

static void deep_bound(void) {
    call_plugin(load_plugin("runtime", RTLD_NOW | RTLD_DEEPBIND), "use_new");
}

MAIN_OF_MODES(MODE(pending_error), MODE(same_address), MODE(racing), MODE(exceptions),
              MODE(own_new), MODE(run_path), MODE(registered), MODE(deep_bound))
