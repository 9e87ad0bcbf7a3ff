"""Every way of calling edgeasc, on a small and a large input."""
