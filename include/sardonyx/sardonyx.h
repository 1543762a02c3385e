#pragma once

#include "sardonyx/element_type.h"
#include "sardonyx/environment.h"
#include "sardonyx/error.h"
#include "sardonyx/session.h"
#include "sardonyx/session_options.h"
#include "sardonyx/tensor.h"
#include "sardonyx/value.h"
