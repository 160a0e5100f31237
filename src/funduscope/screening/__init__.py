"""What a user does to a record: grade into it, keep its tables current, and forget."""
