// Reads the insides of int and str objects, for loops that visit millions of them.
#pragma once

#include <Python.h>

#include <string_view>

namespace pyminer {

// The value of an exact int that has a single internal digit, which nearly all labels do.
inline bool read_small_int(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  auto* number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (!PyUnstable_Long_IsCompact(number)) return false;
  value = PyUnstable_Long_CompactValue(number);
#else
  const Py_ssize_t sign = Py_SIZE(object);
  if (sign < -1 || sign > 1) return false;
  value = sign * static_cast<int64_t>(number->ob_digit[0]);
#endif
  return true;
}

// The bytes of a str that is ASCII, in place.
inline bool read_ascii(PyObject* object, std::string_view& text) {
  if (!PyUnicode_Check(object) || !PyUnicode_IS_COMPACT_ASCII(object)) return false;
  text = {reinterpret_cast<const char*>(reinterpret_cast<PyASCIIObject*>(object) + 1),
          static_cast<size_t>(PyUnicode_GET_LENGTH(object))};
  return true;
}

}  // namespace pyminer
