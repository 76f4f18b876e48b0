// Lets Python call the compiled kernels: it checks and unpacks the arguments, lends scratch memory, and packs the result.
// build.py writes kernels.inc, which has a line KERNEL(name, result layout, numbers in it, parameters...) for each.

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <memory>
#include <vector>

// Argument i is an array at data[i] with its shape from integers[3 * i] on, or integers[3 * i], or reals[i].
using Entry = void(void** data, npy_intp* integers, double* reals, double* results);

// The type is 'f' for a float, 'i' for an integer or 'b' for a boolean. A number has no dimensions.
struct Parameter {
  char type;
  int dimensions;
  bool is_written;
};

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

// A kernel holds the interpreter's lock until it returns, so only one at a time has scratch memory.
static std::vector<std::unique_ptr<char[]>> scratch;

extern "C" void* allocate_scratch(npy_intp bytes) {
  return scratch.emplace_back(std::unique_ptr<char[]>(new char[bytes])).get();
}

// Returns the Python value for the first item of a layout such as "(f(fff))", and moves both pointers past that item.
static PyObject* pack(const char*& layout, const double*& numbers) {
  switch (*layout++) {
    case 'n': Py_RETURN_NONE;
    case 'f': return PyFloat_FromDouble(*numbers++);
    case 'i': return PyLong_FromDouble(*numbers++);
    case 'b': return PyBool_FromLong(*numbers++ != 0.0);
  }
  Owned items(PyList_New(0));
  if (!items) return nullptr;
  while (*layout != ')') {
    Owned item(pack(layout, numbers));
    if (!item || PyList_Append(items.get(), item.get()) < 0) return nullptr;
  }
  ++layout;
  return PyList_AsTuple(items.get());
}

template <int Results, int Count>
static PyObject* call(const char* name, Entry* entry, const char* layout, const Parameter (&parameters)[Count],
                      PyObject* const* given, Py_ssize_t count) {
  if (count != Count) return PyErr_Format(PyExc_TypeError, "%s takes %d arguments, not %zd", name, Count, count);
  Owned converted[Count];
  void* data[Count];
  npy_intp integers[3 * Count];
  double reals[Count], results[Results + 1];
  for (int i = 0; i < Count; ++i) {
    const auto [type, dimensions, is_written] = parameters[i];
    if (dimensions) {
      const int element = type == 'f' ? NPY_DOUBLE : NPY_INTP;
      converted[i].reset(PyArray_FROM_OTF(given[i], element, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
      if (!converted[i]) return nullptr;
      auto* array = reinterpret_cast<PyArrayObject*>(converted[i].get());
      // What a kernel wrote to a converted copy would be lost.
      if (PyArray_NDIM(array) != dimensions || (is_written && converted[i].get() != given[i])) {
        return PyErr_Format(PyExc_TypeError, "argument %d of %s is not a plain %d-D %s array", i, name, dimensions,
                            type == 'f' ? "float64" : "int64");
      }
      data[i] = PyArray_DATA(array);
      std::copy_n(PyArray_DIMS(array), dimensions, integers + 3 * i);
    } else {
      if (type == 'f') reals[i] = PyFloat_AsDouble(given[i]);
      if (type == 'i') integers[3 * i] = PyNumber_AsSsize_t(given[i], PyExc_OverflowError);
      if (type == 'b') integers[3 * i] = PyObject_IsTrue(given[i]);
      if (PyErr_Occurred()) return nullptr;
    }
  }
  try {
    entry(data, integers, reals, results);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  }
  scratch.clear();
  const double* numbers = results;
  return PyErr_Occurred() ? nullptr : pack(layout, numbers);
}

#define KERNEL(name, layout, results, ...)                                            \
  extern "C" Entry kernel_##name;                                                     \
  static PyObject* call_##name(PyObject*, PyObject* const* given, Py_ssize_t count) { \
    static const Parameter parameters[] = {__VA_ARGS__};                              \
    return call<results>(#name, kernel_##name, layout, parameters, given, count);     \
  }
#include "kernels.inc"
#undef KERNEL

#define KERNEL(name, ...) {#name, reinterpret_cast<PyCFunction>(call_##name), METH_FASTCALL},
static PyMethodDef methods[] = {
#include "kernels.inc"
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "mcp_robot_kernels", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_mcp_robot_kernels() {
  import_array();
  return PyModule_Create(&definition);
}
