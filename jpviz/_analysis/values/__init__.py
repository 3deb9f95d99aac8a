"""What the record of a run says: the cause of a NaN, bad indices, carries that blow up."""
