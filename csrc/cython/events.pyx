"""Keeps inherited native methods as cheap to call as a class's own."""

from types import MethodDescriptorType


cdef extern from "Python.h":
    ctypedef struct PyMethodDef
    ctypedef struct PyTypeObject
    ctypedef struct PyMethodDescrObject:
        PyMethodDef* d_method
    object PyDescr_NewMethod(PyTypeObject*, PyMethodDef*)


def claim_event_methods(type cls):
    """Give a subclass its own descriptors: CPython's fast call of a C method needs exact types."""
    members = {}
    for parent in reversed(cls.__mro__):
        members.update(vars(parent))
    for name, method in members.items():
        is_event = type(method) is MethodDescriptorType and not name.startswith("_")
        if is_event and issubclass(cls, method.__objclass__):
            definition = (<PyMethodDescrObject*>method).d_method
            setattr(cls, name, PyDescr_NewMethod(<PyTypeObject*>cls, definition))
