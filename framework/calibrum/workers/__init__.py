"""The threads, processes and MPI ranks that carry out runs."""
