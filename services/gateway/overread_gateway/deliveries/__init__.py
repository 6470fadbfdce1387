"""Results on their way to the addresses that an admin has allowed."""
