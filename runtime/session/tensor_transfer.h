#pragma once

#include "sardonyx/session.h"

// What the bindings need of devices beyond the installed API. It is not installed, and no part of the public promise.

namespace sardonyx::transfer {

/// Overwrites the elements of a tensor with those of one of the same type and shape. Each may lie anywhere.
void copy(const Tensor& source, Tensor destination);

/// Waits for all the work that the process has queued on a device, through any library. The host has none.
void wait_for(Device device);

/// The same for each device that the session runs on.
void wait_for(const Session& session);

}  // namespace sardonyx::transfer
