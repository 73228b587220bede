"""What every package needs: errors, settings, seeds, threads, compiled kernels and the console."""
