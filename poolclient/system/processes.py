"""Starts a child process that dies with its parent, and tells whether it is computing."""

from poolclient.system import native

Child = native.processes.Child
connected_pair = native.processes.connected_pair
start_child = native.processes.start_child
join_parent = native.processes.join_parent
describe_exit = native.processes.describe_exit
cpu_ticks = native.processes.cpu_ticks
lower_priority = native.processes.lower_priority
