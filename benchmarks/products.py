"""Our int8 matrix product against ONNX Runtime's MatMulInteger, in billions of operations a second on one thread.

    python benchmarks/products.py

Each side goes through 24 MB of weights, as one decoder step of t5-small does. Ours also quantises its input and scales
its output, which ONNX Runtime's figure leaves out.
"""

import timeit

import numpy as np
import onnx
import onnxruntime

from senmon.engines.neural.int8.conversion import evenly
from senmon.engines.neural.int8.products import as_table, multiply
from senmon.engines.neural.int8.simd import aligned

INPUTS, OUTPUTS, MATRICES = 512, 1536, 30


def session(matrix: np.ndarray) -> onnxruntime.InferenceSession:
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 13]> g (uint8[n, {INPUTS}] a) => (int32[n, {OUTPUTS}] y)'
        "<uint8 zero = {128}> { y = MatMulInteger(a, w, zero) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(as_table(matrix).rows.T.copy(), "w"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def main() -> None:
    random = np.random.default_rng(0)
    matrix = random.normal(size=(OUTPUTS, INPUTS)).astype(np.float32)
    first = evenly("", matrix, np.zeros(OUTPUTS, np.float32))
    block = aligned(MATRICES, first.quads.size, np.int32).reshape(MATRICES, *first.quads.shape)
    block[:] = first.quads
    linears, sessions = [first._replace(quads=quads) for quads in block], [session(matrix) for _ in range(MATRICES)]
    x, out = aligned(256, INPUTS, np.float32), aligned(256, OUTPUTS, np.float32)
    rounded, sums = aligned(256, INPUTS, np.uint8), aligned(256, OUTPUTS, np.int32)
    x[:], rounded[:] = random.normal(size=x.shape), random.integers(256, size=x.shape)

    def rates(rows: int) -> list[float]:
        bindings = [each.io_binding() for each in sessions]
        for binding in bindings:
            binding.bind_input("a", "cpu", 0, np.uint8, (rows, INPUTS), rounded.ctypes.data)
            binding.bind_output("y", "cpu", 0, np.int32, (rows, OUTPUTS), sums.ctypes.data)
        steps = (
            lambda: [multiply(rows, x, linear, out) for linear in linears],
            lambda: [each.run_with_iobinding(binding) for each, binding in zip(sessions, bindings, strict=True)],
        )
        return [2e-9 * rows * matrix.size * MATRICES / min(timeit.repeat(step, number=1, repeat=20)) for step in steps]

    print(f"| Rows | senmon | ONNX Runtime {onnxruntime.__version__} |\n|--:|--:|--:|")
    for rows in 3, 32, 180:
        print("| {} | {:.0f} | {:.0f} |".format(rows, *rates(rows)))


if __name__ == "__main__":
    main()
