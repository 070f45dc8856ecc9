"""The interface that commit f09ffdc released, seen only through commands, sockets and files.

A later release may add to it. These tests fail if any of it is removed, renamed, or given another
type or meaning, and then it is the program that has to change. `data` lists what that commit
offered, and `stored` holds files that it wrote, with its machine's ports and device replaced.
"""
