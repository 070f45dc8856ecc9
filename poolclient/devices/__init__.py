"""The devices: a process for each, and the host check of what they find."""
