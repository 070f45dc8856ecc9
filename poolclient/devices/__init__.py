"""A process for each device, and the code in the daemon that supervises it."""
