"""Writers for the formats that curators take back to their own tools."""
