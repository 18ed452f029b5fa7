#define BOOST_TEST_MODULE hone
#include <boost/test/unit_test.hpp>
