"""Names as a backtrace shows them."""

import pytest

from hilbench._symbols.names import function_name


def doubling(times):
    """A C++ name of which each parameter is a pair of the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1pIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:times])


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("main", "main"),
        ("i", "i"),  # as a type, it would be int
        ("_ZN3app5Model3runEPKci", "app::Model::run(char const*, int)"),
        ("_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE", "core::ptr::drop<T>"),
        ("_Znonsense", "_Znonsense"),
        ("a\x1b[2J\nb", "a\ufffd[2J\ufffdb"),
        pytest.param("x" * 5000, "x" * 999 + "…", id="long"),
    ],
)
def test_a_name_is_fit_to_read(symbol, name):
    assert function_name(symbol) == name


@pytest.mark.slow
def test_a_name_that_grows_without_end_is_left_as_it_is():
    assert function_name(doubling(8)).startswith("f(p<int, int>, p<p<int, int>, p<int, int> >")
    assert function_name(doubling(36)) == doubling(36)
