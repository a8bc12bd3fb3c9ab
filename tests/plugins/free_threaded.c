// The names by which a free-threaded Python is known.
void PyObject_Malloc(void) {}
void _Py_DecRefShared(void) {}
