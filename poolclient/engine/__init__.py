"""The parts that decide what each device mines, check what it finds, and keep the statistics."""
