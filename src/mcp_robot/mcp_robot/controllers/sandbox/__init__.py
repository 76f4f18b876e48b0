"""Runs untrusted WebAssembly with bounded time and memory, and the same results everywhere."""
