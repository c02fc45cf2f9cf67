"""`callbox export`: labels in the forms that other tools train on."""
