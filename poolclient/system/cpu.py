"""The host's cores, CPU features, cache and memory, and huge pages."""

from poolclient.system import native

HOST_MEMORY = native.cpu.installed_memory() // 2
"""The most bytes that a reference hash may take, which is half of what the host has."""
HUGE_PAGE = 2**21

usable_cores = native.cpu.usable_cores
usable_memory = native.cpu.usable_memory
x86_features = native.cpu.x86_features
own_cache = native.cpu.own_cache
ask_for_huge_pages = native.cpu.ask_for_huge_pages
