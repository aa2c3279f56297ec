"""Logarithms and powers of 64-bit floats, rounded as the peers round them.

The C library is more exact, but `ceil(log(n, 2))` turns a difference in the last bit into another subnet.
"""

from __future__ import annotations

import math
from typing import Final

# ln 2 in two parts, and the minimax polynomial that fdlibm documents for ln((1 + s) / (1 - s)).
_LN2_HIGH: Final = 6.93147180369123816490e-01
_LN2_LOW: Final = 1.90821492927058770002e-10
_ODD_TERMS: Final = (
    6.666666666666735130e-01,
    2.857142874366239149e-01,
    1.818357216161805012e-01,
    1.479819860511658591e-01,
)
_EVEN_TERMS: Final = (3.999999999940941908e-01, 2.222219843214978396e-01, 1.531383769920937332e-01)


def _polynomial(terms: tuple[float, ...], x: float) -> float:
    total = 0.0
    for term in reversed(terms):
        total = term + x * total
    return total


def _natural_log(x: float) -> float:
    if not 0 < x < math.inf:
        return math.log(x) if x else -math.inf
    mantissa, exponent = math.frexp(x)
    if mantissa < math.sqrt(2) / 2:
        mantissa, exponent = mantissa * 2, exponent - 1
    excess = mantissa - 1
    ratio = excess / (2 + excess)
    square = ratio * ratio
    fourth = square * square
    series = square * _polynomial(_ODD_TERMS, fourth) + fourth * _polynomial(_EVEN_TERMS, fourth)
    half_square = 0.5 * excess * excess
    correction = half_square - (ratio * (half_square + series) + exponent * _LN2_LOW)
    return exponent * _LN2_HIGH - (correction - excess)


def logarithm(x: float, base: float) -> float:
    """Raises ValueError, or gives NaN, where there is no real result."""
    divisor = _natural_log(base)
    return _natural_log(x) / divisor if divisor else _natural_log(x) * math.inf


def power(x: float, y: float) -> float:
    """Raises ValueError where there is no real result."""
    if x == 0 and y < 0:
        return math.copysign(math.inf, x) if y % 2 == 1 else math.inf
    if x == 0 or math.isinf(x) or math.isinf(y):
        return math.pow(x, y)
    if abs(y) == 0.5:
        return math.sqrt(x) if y > 0 else 1 / math.sqrt(x)
    fraction, whole = math.modf(abs(y))
    if fraction > 0.5:
        fraction, whole = fraction - 1, whole + 1
    # Square and multiply, with the binary exponents kept apart so that nothing overflows on the way.
    result, scale = math.exp(fraction * _natural_log(x)) if fraction else 1.0, 0
    factor, factor_scale = math.frexp(x)
    for bit in reversed(f"{int(whole):b}"):
        if bit == "1":
            result, shift = math.frexp(result * factor)
            scale += factor_scale + shift
        factor, shift = math.frexp(factor * factor)
        factor_scale = 2 * factor_scale + shift
    if y < 0:
        result, scale = 1 / result, -scale
    try:
        return math.ldexp(result, scale)
    except OverflowError:
        return math.copysign(math.inf, result)
