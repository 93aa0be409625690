#include "rules/units.hpp"

#include <gtest/gtest.h>
