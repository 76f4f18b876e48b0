"""The hot loops, compiled ahead by numba for a generic CPU.

They use only + - * / and sqrt, in a fixed order and never fused, so they give the same bits on every machine.
Each call is short, as it holds the interpreter's lock. A kernel raises no exception, and makes arrays only with
scratch.py. numba cannot type an assignment expression in a loop.
"""
