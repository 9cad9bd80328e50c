"""The base class of models that are called once for each event."""

from typing import Any

from pyminer._model import Model
from pyminer._native.events import claim_event_methods


class EventModel(Model):
    """A model that inherits its event methods from a Cython core, which holds what it learns.

    `fitting` and `updating` do not serve here, since they swap `__dict__`. Instead `_get_state` and
    `_set_state` translate between the core and the fields of `_state`.
    """

    _guards_attributes = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        claim_event_methods(cls)
