#include "reports/test_report.hpp"
