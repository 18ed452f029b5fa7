"""A worker that runs a network in another engine: network_peer.py MODULE FOLDER.

network_worker.hpp has the protocol. The folder also holds job.json, and hone's outputs as
expected-N.npy. Each engine computes in f32, and is otherwise set up for its least latency.
"""

import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

# One call runs the network, and the other gives its outputs in the job's order.
Session = tuple[Callable[[], object], Callable[[], list[Any]]]
Job = dict[str, Any]


def open_onnxruntime(ort: Any, job: Job, feeds: dict[str, Any]) -> Session:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = job["threads"], 3
    for name, size in job["dimensions"].items():
        options.add_free_dimension_override_by_name(name, size)
    session = ort.InferenceSession(job["model"], options, providers=["CPUExecutionProvider"])

    def run() -> list[Any]:
        return list(session.run(job["outputs"], feeds))

    return run, run


def open_openvino(openvino: Any, job: Job, feeds: dict[str, Any]) -> Session:
    core = openvino.Core()
    model = core.read_model(job["model"])
    if model.is_dynamic():
        model.reshape({name: list(array.shape) for name, array in feeds.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job["threads"],
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for name, array in feeds.items():
        request.get_tensor(name).data[...] = array
    return (
        lambda: request.infer(share_outputs=True),
        lambda: [request.get_tensor(name).data for name in job["outputs"]],
    )


def convert_for_mnn(job: Job, folder: Path) -> None:
    """An app would ship the converted file, so this is no part of getting ready."""
    converted = folder / "model.mnn"
    if not converted.exists():
        program = "import sys, _tools; _tools.mnnconvert(sys.argv)"
        model = os.path.abspath(job["model"])
        words = ["-f", "ONNX", "--modelFile", model, "--MNNModel", converted.name, "--bizCode", "x"]
        subprocess.run([sys.executable, "-c", program, *words], cwd=folder, capture_output=True)
    if not converted.exists():
        raise RuntimeError("its converter refuses the model")
    job["model"] = str(converted)


def open_mnn(mnn: Any, job: Job, feeds: dict[str, Any]) -> Session:
    import numpy as np

    interpreter = mnn.Interpreter(job["model"])
    session = interpreter.createSession({"numThread": job["threads"], "precision": "high"})
    tensors = {name: interpreter.getSessionInput(session, name) for name in feeds}
    if any(tuple(tensors[name].getShape()) != feeds[name].shape for name in feeds):
        for name, array in feeds.items():
            interpreter.resizeTensor(tensors[name], array.shape)
        interpreter.resizeSession(session)

    def on_host(array: Any) -> Any:
        is_float = array.dtype.kind == "f"
        kind = mnn.Halide_Type_Float if is_float else mnn.Halide_Type_Int
        values = array.astype(np.float32 if is_float else np.int32)
        return mnn.Tensor(array.shape, kind, values, mnn.Tensor_DimensionType_Caffe)

    def read(name: str) -> Any:
        tensor = interpreter.getSessionOutput(session, name)
        is_float = tensor.getDataType() == mnn.Halide_Type_Float
        host = on_host(np.zeros(tensor.getShape(), np.float32 if is_float else np.int32))
        tensor.copyToHostTensor(host)
        return np.array(host.getData())

    def outputs() -> list[Any]:
        for name, array in feeds.items():
            tensors[name].copyFrom(on_host(array))
        interpreter.runSession(session)
        return [read(name) for name in job["outputs"]]

    outputs()
    return lambda: interpreter.runSession(session), outputs


OPENERS = {"onnxruntime": open_onnxruntime, "openvino": open_openvino, "MNN": open_mnn}


def resident_bytes(field: str) -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field) + 1]) << 10


def median_seconds(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        before = time.perf_counter()
        run()
        times.append(time.perf_counter() - before)
    return statistics.median(times)


def serve(name: str, folder: Path, requests: TextIO, replies: TextIO) -> None:
    if importlib.util.find_spec(name) is None:
        return print("absent", file=replies, flush=True)
    job = json.loads((folder / "job.json").read_bytes())
    os.sched_setaffinity(0, job["cores"])
    # No engine reports on its use, and NumPy starts no threads.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import numpy as np

    module = importlib.import_module(name)
    feeds = {port: np.load(folder / f"input-{i}.npy") for i, port in enumerate(job["inputs"])}
    if name == "MNN":
        convert_for_mnn(job, folder)

    resident, start = resident_bytes("VmRSS:"), time.perf_counter()
    run, outputs = OPENERS[name](module, job, feeds)
    ready = time.perf_counter() - start
    median_seconds(run, 0)
    memory = resident_bytes("VmHWM:") - resident

    for i, output in enumerate(outputs()):
        dtype = np.load(folder / f"expected-{i}.npy").dtype
        (folder / f"output-{i}").write_bytes(np.asarray(output).astype(dtype).tobytes())
    version = module.version() if name == "MNN" else module.__version__
    print("ready", ready, memory, version.split("-")[0], file=replies, flush=True)
    for line in requests:
        print(median_seconds(run, float(line)), file=replies, flush=True)


def main() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Some engines chatter.
    with open(3, closefd=False) as requests, open(3, "w", errors="replace") as replies:
        try:
            serve(sys.argv[1], Path(sys.argv[2]), requests, replies)
        except Exception as error:
            print("error", *(str(error) or repr(error)).split(), file=replies, flush=True)


if __name__ == "__main__":
    main()
