"""Each operation's band along the cut, and the alarm when a signal leaves it. See docs/methods.md.

A band is learned from an operation's first cuts, tightens as parts come, and follows wear, warm-up and a
fresh cutter. A cut that left it teaches it nothing. A channel counts only where it stands clearly above air,
and drives only if no force or vibration does.

These raise nothing: a hard spot, as a rise must last; a changed gain or feed override; a skipped pass, as the
cut is also held against the tool's other operations; a dead channel, as nearly all must fall, and no further
than air; clipping, lost samples or a reported feed hold, which are not compared; and a gate that simply ends
early, which is a stopped program.

These are seen late: a snap just before air that is usual, such as a retract, which may be a faster feed; with
no gate, a snap at just the length of a like operation; where no air is ever sent, a tool that is missing from
the start; and a load that is wrong from the cut's first moment, which is taken for a gain. A flow that has
lost its state learns its bands again.
"""
