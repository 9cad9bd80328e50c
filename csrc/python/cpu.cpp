// pyminer._native.cpu: the instruction sets that this processor can run, best first.
#include <Python.h>

namespace {

PyObject* supported(PyObject*, PyObject*) {
#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(feature)
  if (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2")) {
    if (HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") &&
        HAS("avx512vl") && HAS("avx512vpopcntdq")) {
      return Py_BuildValue("(sss)", "avx512", "avx2", "baseline");
    }
    return Py_BuildValue("(ss)", "avx2", "baseline");
  }
#endif
  return Py_BuildValue("(s)", "baseline");
}

PyMethodDef methods[] = {{"supported", supported, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cpu", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit_cpu() { return PyModuleDef_Init(&definition); }
