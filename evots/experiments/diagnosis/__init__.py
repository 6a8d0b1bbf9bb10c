"""The parts of a report: where a model errs, and what it decides by."""
