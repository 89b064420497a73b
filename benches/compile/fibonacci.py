"""What fibonacci.rs measures, with llvmlite: `fibonacci.py LEVEL MACHINE_LEVEL`."""

import ctypes
import statistics
import sys
import time

from llvmlite import binding, ir

ROUNDS = 101


def fibonacci() -> ir.Module:
    module, word = ir.Module(), ir.IntType(64)
    fib = ir.Function(module, ir.FunctionType(word, [word]), "fib")
    builder, (n,) = ir.IRBuilder(fib.append_basic_block()), fib.args
    with builder.if_then(builder.icmp_signed("<=", n, word(1))):
        builder.ret(word(1))
    x, y = (builder.call(fib, [builder.sub(n, word(step))]) for step in (1, 2))
    builder.ret(builder.add(x, y))
    return module


def milliseconds(level: int, machine_level: int) -> float:
    start = time.perf_counter()
    module = binding.parse_assembly(str(fibonacci()))
    module.verify()
    machine = binding.Target.from_default_triple().create_target_machine(opt=machine_level)
    if level:
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(level))
        passes.getModulePassManager().run(module, passes)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    fib = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(engine.get_function_address("fib"))
    elapsed = time.perf_counter() - start
    assert fib(10) == 89
    return elapsed * 1e3


binding.initialize_native_target()
binding.initialize_native_asmprinter()
level, machine_level = map(int, sys.argv[1:])
print(statistics.median(milliseconds(level, machine_level) for _ in range(ROUNDS)))
