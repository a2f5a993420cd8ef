"""The checks that `model.statements` applies, by kind of claim. All but `literals` read English only."""
