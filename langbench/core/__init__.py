"""The contracts: languages, models, metrics, strings, and how plugins provide them."""
