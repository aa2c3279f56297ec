"""Numbers as 512-bit binary floats: parsing, printing and arithmetic.

Two kinds of whole number stay floats, because an int would print differently from Terraform and OpenTofu: negative
zero, and a 64-bit float beyond 2**53. Use `whole_number` wherever a count or an index is wanted.
"""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Final

from madang._language.values.model import Number

PRECISION: Final = 512
MAX_DIGITS: Final = 20_000  # on either side of the decimal point
_MAX_BITS: Final = int(MAX_DIGITS * math.log2(10)) + 1
_FLOAT_PRECISION: Final = 53
_OUT_OF_RANGE: Final = f"numbers are limited to {MAX_DIGITS:,} digits on either side of the point"
_SYNTAX: Final = re.compile(r"([+-]?)(?:([Ii]nf)|([0-9]*)(?:\.([0-9]*))?(?:([eEpP])([+-]?[0-9]+))?)")


def parse_number(text: str) -> Number:
    """Read a decimal number, rounded to 512 bits. Raises ValueError, whose message never holds the text."""
    if len(text) < 150 and text.isdigit() and text.isascii():
        return int(text)
    match = _SYNTAX.fullmatch(text)
    if match is None or not (match[2] or match[3] or match[4]):
        raise ValueError("not a decimal number")
    sign, infinite, whole, fraction, marker, power = match.groups("")
    if infinite:
        return -math.inf if sign == "-" else math.inf
    if len(text) > 2 * MAX_DIGITS + 2 or abs(Decimal(power or 0)) > _MAX_BITS:
        raise ValueError(_OUT_OF_RANGE)
    # Decimal is free of the limit that int() puts on the count of digits.
    digits, exponent = int(Decimal(sign + whole + fraction)), int(Decimal(power or 0))
    if not digits:
        return -0.0 if sign == "-" else 0
    scale = (2 if marker in ("p", "P") else 10) ** abs(exponent)
    places = 10 ** len(fraction)
    try:
        return _quotient(digits, places * scale) if exponent < 0 else _quotient(digits * scale, places)
    except ArithmeticError:
        raise ValueError(_OUT_OF_RANGE) from None


def format_number(number: Number) -> str:
    """The shortest decimal that reads back as the same number at its precision."""
    if isinstance(number, float):
        if math.isinf(number):
            return "+Inf" if number > 0 else "-Inf"
        if not number:
            return "-0" if is_negative(number) else "0"
        return _shortest(number, _FLOAT_PRECISION)
    if isinstance(number, int):
        if number.bit_length() <= PRECISION:
            return str(number)
        if _rounded(number) != number:
            return str(Decimal(number))
    return _shortest(number, PRECISION)


def _shortest(number: Number, precision: int) -> str:
    numerator, denominator = number.as_integer_ratio()
    size = abs(numerator)
    # In units of half the last place, the numbers that round to this one lie within 1 of it.
    shift = precision - size.bit_length() + denominator.bit_length()
    units = _nearest(size << shift, denominator) if shift > 0 else _nearest(size, denominator << -shift)
    factor, places = (5**shift, shift) if shift > 0 else (1 << -shift, 0)
    exact = units * factor
    reach = factor - 1 if units & 2 else factor  # an odd mantissa loses both ties
    low, high = exact - reach, exact + reach
    # The interval holds a multiple of any power of ten up to its width, and at most one of the next power.
    zeros = Decimal(high - low).adjusted()
    step = 10**zeros
    digits = high // (10 * step) * 10
    if digits * step < low:
        digits = _nearest(exact, step)
        digits += (digits * step < low) - (digits * step > high)
    written = str(Decimal(digits))
    kept = written.rstrip("0")
    exponent = zeros + len(written) - len(kept) - places
    return format(Decimal(f"{'-' if numerator < 0 else ''}{kept}e{exponent}"), "f")


def _nearest(numerator: int, denominator: int) -> int:
    """The whole number nearest to a quotient, and the even one of two. The denominator is positive."""
    whole, rest = divmod(numerator, denominator)
    return whole + (2 * rest + (whole & 1) > denominator)


def from_float(number: float) -> Number:
    """A Python float as a number of the language. Raises ArithmeticError for NaN."""
    if math.isnan(number):
        raise ArithmeticError("the result is not a real number")
    if not number:
        return number if is_negative(number) else 0
    return int(number) if number.is_integer() and abs(number) <= 2**_FLOAT_PRECISION else number


def to_float(number: Number) -> float:
    """The nearest 64-bit float, which is infinite for a very large number."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def whole_number(number: Number) -> int | None:
    """The number as an int, or None if it is not whole."""
    if isinstance(number, int):
        return number
    return int(number) if isinstance(number, float) and number.is_integer() else None


def is_infinite(number: Number) -> bool:
    return isinstance(number, float) and math.isinf(number)


def is_negative(number: Number) -> bool:
    """Whether the number has a minus sign, as negative zero has."""
    return math.copysign(1, number) < 0 if isinstance(number, float) else number < 0


def _rounded(exact: int) -> int | Fraction:
    return exact if exact.bit_length() <= PRECISION else _quotient(exact, 1)


def _quotient(numerator: int, denominator: int) -> int | Fraction:
    """The quotient, rounded to 512 bits. The denominator is positive."""
    common = math.gcd(numerator, denominator)
    numerator, denominator = numerator // common, denominator // common
    bits = numerator.bit_length()
    if denominator == 1 and bits <= PRECISION:
        return numerator
    magnitude = bits - denominator.bit_length()
    if abs(magnitude) > _MAX_BITS:
        raise ArithmeticError(_OUT_OF_RANGE)
    if abs(numerator) << max(-magnitude, 0) >= denominator << max(magnitude, 0):
        magnitude += 1
    shift = PRECISION - magnitude
    if shift <= 0:
        return _nearest(numerator, denominator << -shift) << -shift
    result = Fraction(_nearest(numerator << shift, denominator), 1 << shift)
    return result.numerator if result.denominator == 1 else result


def _are_floats(a: Number, b: Number) -> bool:
    """Whether both have only 64-bit precision; negative zero is a float for its sign alone."""
    return isinstance(a, float) and isinstance(b, float) and a != 0 and b != 0


def _signed(size: float, a: Number, b: Number) -> Number:
    """Zero or infinity, with the sign of a product of `a` and `b`."""
    return -size if is_negative(a) != is_negative(b) else size or 0


def add(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int:
        return _rounded(a + b)
    if is_infinite(a) or is_infinite(b):
        if a == -b:
            raise ArithmeticError("infinities that cancel each other have no sum")
        return a if is_infinite(a) else b
    if not a and not b:
        return -0.0 if is_negative(a) and is_negative(b) else 0
    if _are_floats(a, b) and not is_infinite(a + b):
        return from_float(float(a + b))
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    return _quotient(a_top * b_bottom + b_top * a_bottom, a_bottom * b_bottom)


def subtract(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int:
        return _rounded(a - b)
    return add(a, negate(b))


def multiply(a: Number, b: Number) -> Number:
    if is_infinite(a) or is_infinite(b):
        if not a or not b:
            raise ArithmeticError("zero times infinity has no value")
        return _signed(math.inf, a, b)
    if not a or not b:
        return _signed(0.0, a, b)
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    product = _quotient(a_top * b_top, a_bottom * b_bottom)
    if _are_floats(a, b) and a * b == product:
        return from_float(float(product))
    return product


def divide(a: Number, b: Number) -> Number:
    """The quotient. A number other than zero, divided by zero, is infinite."""
    if not a and not b:
        raise ArithmeticError("zero divided by zero has no value")
    if is_infinite(a) and is_infinite(b):
        raise ArithmeticError("infinity divided by infinity has no value")
    if is_infinite(a) or not b:
        return _signed(math.inf, a, b)
    if is_infinite(b) or not a:
        return _signed(0.0, a, b)
    if _are_floats(a, b) and 0 < math.fabs(a / b) < math.inf:
        return from_float(float(a / b))
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    return _quotient(a_top * (b_bottom if b_top > 0 else -b_bottom), a_bottom * abs(b_top))


def modulo(a: Number, b: Number) -> Number:
    """The remainder, with the sign of `a`. Dividing by zero leaves all of `a`."""
    if not b or not a:
        return a
    if type(a) is int and type(b) is int and a.bit_length() < PRECISION // 2:
        return a % abs(b) if a > 0 else -(-a % abs(b))
    if is_infinite(a) or is_infinite(b):
        raise ArithmeticError("a remainder needs two finite numbers")
    taken = multiply(b, int(divide(a, b)))
    if isinstance(a, float):
        return from_float(a - to_float(taken))
    return subtract(a, taken)


def negate(number: Number) -> Number:
    if not number:
        return 0 if is_negative(number) else -0.0
    return -number


def compare(a: Number, b: Number) -> int:
    """-1, 0 or 1, by exact order. Equality in the language is looser: see `numbers_equal`."""
    return (a > b) - (a < b)


def numbers_equal(a: Number, b: Number) -> bool:
    """The language's `==` on numbers. Fractions of different precision are equal when they print alike."""
    if type(a) is type(b) or whole_number(a) is not None or whole_number(b) is not None:
        return a == b
    return format_number(a) == format_number(b)
