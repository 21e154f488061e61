"""What the process provides: threads, forks, devices, progress, and the declaration of saved parts."""
