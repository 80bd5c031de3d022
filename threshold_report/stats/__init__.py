"""Statistics on NumPy arrays of predictions. No module here does I/O or plotting."""
