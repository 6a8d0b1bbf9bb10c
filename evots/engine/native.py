"""Machine code from an LLVM module, in milliseconds.

numba's optimiser would take a hundred times as long, and vector code leaves it nothing to find.
"""

import os
import threading
from functools import cache
from typing import Any

from llvmlite import binding
from numba import config

from evots.engine.vector import CPU_FEATURES

_compiling = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit another thread's half-done work
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )  # fmt: skip


@cache
def _compiler() -> tuple[Any, Any]:
    """One for the process. Like numba's, it never frees code, so an address stays good."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        config.CPU_NAME or binding.get_host_cpu_name(), CPU_FEATURES, opt=1, jit=True
    )
    return machine, binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


def addresses_of(module: Any) -> dict[str, int]:
    """Compile an `llvmlite.ir.Module`. Its functions' names must be new to the process."""
    with _compiling:
        machine, engine = _compiler()
        parsed = binding.parse_assembly(str(module), binding.create_context())
        parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # puts each `Variable` in registers
        passes.run(parsed, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
        engine.add_module(parsed)
        engine.finalize_object()
        names = [function.name for function in module.functions if not function.is_declaration]
        found = {name: engine.get_function_address(name) for name in names}
        engine.remove_module(parsed)
    return found
