"""Tools that know nothing of graphs or models: arrays, compilation, records, options, wording."""
