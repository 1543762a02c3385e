#pragma once

namespace onnx_run {

/// Makes Ctrl-C, a hang-up and a request to terminate leave no file half written and no set of files half replaced,
/// and lets a set have any number of files. Call it before any thread starts.
void prepare_process();

}  // namespace onnx_run
