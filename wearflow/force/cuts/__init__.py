"""Where a cut begins and ends, and how its samples become a `MeasuredCut`.

Three delimiters (`numbered`, `gated`, `found`) turn samples into `events`. `assembly` acts on those in one
way for all three, with the rule of `zeroing`.
"""
