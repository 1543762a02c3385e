"""The inputs of a run and the places for its outputs, kept from one run to the next."""

from collections.abc import Sequence
from typing import Any

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError, check_count, check_name
from sardonyx._run_options import RunOptions
from sardonyx._value import ElementType, OrtValue, type_number


class IOBinding:
    """Binding a name again replaces what it was bound to. Each run reads the elements that the inputs have then.

    The binding keeps arrays and `OrtValue`s alive. Memory that is bound by its address is the caller's to keep.
    """

    def __init__(self, session: _native.Session) -> None:
        self._session = session
        self._input_names = [info.name for info in (*session._inputs(), *session._overridable_initializers())]
        self._output_names = [info.name for info in session._outputs()]
        self._inputs: dict[str, object] = {}
        self._places: dict[str, OrtValue | _native.Device] = {}
        self._outputs: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: object) -> None:
        """Takes whatever `run` takes for an input."""
        self._inputs[check_name(name, "input", self._input_names)] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds the dense tensor at the address `buffer_ptr`."""
        self.bind_cpu_input(name, _at_address(_native.Device(device_type, device_id), element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Runs write this output into `ortvalue`, which must have its type and shape, and may be an input too."""
        if not isinstance(ortvalue, OrtValue):
            raise TypeError(f"expected an OrtValue for the output {name!r}, but got {type(ortvalue).__name__}")
        self._places[check_name(name, "output", self._output_names)] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Runs write this output at the address `buffer_ptr`. Without one, each gives it new memory on the device."""
        device = _native.Device(device_type, device_id)
        if buffer_ptr is None:
            self._places[check_name(name, "output", self._output_names)] = device
        elif element_type is None or shape is None:
            raise InvalidArgumentError(f"the output {name!r} has a buffer_ptr, so it needs element_type and shape too")
        else:
            self.bind_ortvalue_output(name, _at_address(device, element_type, shape, buffer_ptr))

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._places.clear()
        self._outputs = []

    def get_outputs(self) -> list[OrtValue]:
        """The outputs of the last run, in the order of binding. Empty if that run failed."""
        return list(self._outputs)

    def copy_outputs_to_cpu(self) -> list[Any]:
        """The same as new objects, which later runs do not change."""
        host = _native.Device("cpu", 0)
        return [(output._copy_to(host) if output.is_tensor() else output)._to_python() for output in self._outputs]

    def synchronize_inputs(self) -> None:
        """Waits for the work that other libraries have queued on the session's devices, on any stream."""
        self._session._wait_for_devices()

    def synchronize_outputs(self) -> None:
        """The same. A run has finished its own work when it returns."""
        self._session._wait_for_devices()

    def _run(self, session: _native.Session, run_options: RunOptions | None) -> None:
        if session is not self._session:
            raise InvalidArgumentError("this binding was made for another session")
        self._outputs = []
        outputs = session._run_bound(self._inputs.copy(), list(self._places.items()), run_options)
        self._outputs = [OrtValue(output) for output in outputs]


def _at_address(device: _native.Device, element_type: ElementType, shape: Sequence[int], address: int) -> OrtValue:
    return OrtValue(
        OrtValue._from_address(type_number(element_type), shape, device, check_count("buffer_ptr", address))
    )
