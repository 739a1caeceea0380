class TokenMerger: pass
