"""Real-time counter machines (Merrill): the machines, their conversions, and distributions over them."""
