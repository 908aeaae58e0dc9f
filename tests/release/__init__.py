"""What the first release wrote and offered, which has to go on working."""
