"""From photos to worn regions, wear classes and flank wear."""
