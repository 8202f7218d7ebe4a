//! Statistics of the slices in a selected area.
