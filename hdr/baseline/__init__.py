"""What must stay true of a work tree, compared after each call and in CI."""
