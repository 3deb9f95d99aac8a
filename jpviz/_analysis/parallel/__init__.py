"""Where a program's arrays live, and what its devices send each other."""
