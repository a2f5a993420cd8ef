"""The checks that `core.citations` applies: one module for each kind of claim. All but `literals` read English only."""
