"""Training runs, trained models and galleries for the Lab."""
