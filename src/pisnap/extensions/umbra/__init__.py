"""umbra, which runs jobs in processes of their own."""
