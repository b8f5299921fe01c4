"""Where a cut begins and ends, and how its samples become a `MeasuredCut`.

Three delimiters (`numbered`, `gated`, `found`) turn samples into `events`. `assembly` acts on those in one
way for all three, with the rule of `zeroing`.

A cut also closes at `end_of_cut`, `end_of_stream`, a new stream, or another tool, operation or part. Samples
in a feed hold count for neither its length, its conditions nor its features. A gap inside a cut counts in
`missing_samples`. One at its border makes it `truncated`: the models count such a cut, but do not read its
signal.
"""
