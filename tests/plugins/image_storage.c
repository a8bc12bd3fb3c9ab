// Thread-local storage that glibc allocates on demand.
__thread void *plugin_local;
void *plugin_global;
