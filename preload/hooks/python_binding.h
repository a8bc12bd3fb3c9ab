// Binds the hooks of python.h into the interpreter, and keeps them there.
//
// Python keeps a chain of allocators for each domain: tracemalloc's and the debug hooks may each
// wrap the pools. Ours always go at the bottom, where those two neither see them nor take them out.
// The free-threaded collector relies on that: it finds objects by whether the debug hooks are on
// top.
//
// PyMem_SetAllocator reaches only the top, and is not safe while another thread allocates. So each
// word is replaced where it lies, by compare-and-swap.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_PYTHON_BINDING_H
#define HEAPSIEVE_PRELOAD_HOOKS_PYTHON_BINDING_H

// Binds them now if there is a known interpreter, and has the slow path do so whenever one appears
// or resets its allocators. What stays unseen is left in hs_process, for hs_record_blind_spots.
void hs_python_bind(void);

// An interpreter that is starting maps memory for its pools or its frames, however little it calls
// malloc. So each anonymous mapping comes here first, to have its caller bound if it is one.
void hs_python_before_mapping(const void *caller);

// Puts the pools back. A copy of a hook that something else has kept only forwards.
void hs_python_unbind(void);

#endif
