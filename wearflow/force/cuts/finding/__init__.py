"""Finds cuts in a signal that does not say where they are. `found` is its delimiter.

Each channel is compared with its own level and noise in air, which are followed as they drift, so units do
not matter. The channel that responds most decides. A drive counts by its size, so an axis that reverses
starts no cut. A stream with no air is one cut if it ends on `end_of_cut`, or shows teeth.

It has these limits. With no clear teeth, a steady light cut cannot be told from air with an offset, and a
much heavier cut straight after it is zeroed on it. Teeth must come at least 7 times a second, and at the
mains frequency they need `spindle_rpm` and `flutes`. Air that is one strong tone is taken for cutting. A slow
change of level with no rise of noise is followed as drift, so a quiet cut does not end if its level drifts
far. A signal of only two values looks like a sensor's last digit, and gives no cut. At 25 Hz, a cut and a
pause must each last about 0.7 s.
"""
