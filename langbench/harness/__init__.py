"""The protocol, training, evaluation, results and sweeps."""
