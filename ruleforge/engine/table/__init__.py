"""The table path: decides all the rows of a frame with array operations.

Every scalar is a 64-bit float and NaN is missing: a bool is 0 or 1, a date a count of days, a
timestamp or a time of day a count of microseconds, and text a code. So one comparison, one `in`
and one way of choosing a result serve every type. Lists are flat items and offsets (`lists.py`).

A long whole number, which no float holds, is a complex number: the nearest float, and as the
imaginary part what that lacks. NumPy orders and compares those just as their sums would be, so an
array turns complex where it meets one, and only arithmetic has to take the real part. A timestamp
before 1685 or after 2255 is such a number. One that lacks nothing has -0.0 there, by which `text`
tells it from a float.
"""
