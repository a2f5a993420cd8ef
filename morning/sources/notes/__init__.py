"""The notes source: Terrain, the decision log, session reports, drafts and included notes."""
